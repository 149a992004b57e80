"""Which action a provider call belongs to, told by the whole values that it carries."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from indoubt.config.placeholders import PER_ACTION, as_text

_WORD = re.compile(r"[a-z0-9]+")
_NUMBER = re.compile(r"(?<![\w.-])\d+(?:[.,]\d\d)?(?![\w-])")  # not a piece of a UUID
_UNIQUE = ("id", "email", "text")
_DISTINCTIVE = 8  # a captured value with no word this long could be a quantity or a page size

Values = Mapping[str, str]


class Sighting(NamedTuple):
    """A call that a control action was seen to make."""

    values: Values
    issued: Sequence[str]
    acted: bool


class _Carrier(NamedTuple):
    """A field in which the service puts a short captured value: `metadata[order]`, or a key "order-7"."""

    name: str
    field: str
    before: str
    after: str


class _Marks:
    """Long values, found wherever they stand whole in a text."""

    def __init__(self) -> None:
        self._by_word: defaultdict[str, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))

    def add(self, value: str, action: int) -> None:
        value = value.lower()
        self._by_word[_longest_word(value)][value].add(action)

    def owners(self, text: str, words: set[str]) -> set[int]:
        found = (mark for word in words if word in self._by_word for mark in self._by_word[word].items())
        # A value that several actions hold names none of them.
        return {min(actions) for value, actions in found if len(actions) == 1 and _stands_in(value, text)}


class Ties:
    def __init__(self) -> None:
        self._own, self._captured, self._issued = _Marks(), _Marks(), _Marks()
        self._amounts: dict[str, int] = {}
        self._short: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        self._carriers: set[_Carrier] = set()
        self._keys: dict[str, int] = {}
        self._held: defaultdict[int, dict[tuple[str, str], Any]] = defaultdict(dict)

    def new_round(self) -> None:
        """A fresh service counts its rows from one again. Unique values stay, so that leftovers find their owner."""
        self._captured, self._issued = _Marks(), _Marks()
        self._short.clear()
        self._keys.clear()

    def give(self, action: int, values: Mapping[str, Any], *, captured: bool = False) -> None:
        for name, value in values.items():
            text = as_text(value)
            if name in PER_ACTION:
                self._held[action][name, text] = value
            if captured and len(_longest_word(text.lower())) >= _DISTINCTIVE:
                self._captured.add(text, action)
            elif captured:
                self._short[name, text].add(action)
            elif name == "amount":
                self._amounts |= dict.fromkeys(_spellings(name, value), action)
            elif name in _UNIQUE:
                for spelling in _spellings(name, value):
                    self._own.add(spelling, action)

    def follow(self, action: int, key: str | None, issued: Iterable[str]) -> None:
        """A later call may name only an object that this one made, or only its key."""
        for object_id in issued:
            self._issued.add(object_id, action)
        if key:
            self._keys.setdefault(key, action)

    def owner(self, values: Values, key: str | None = None) -> int | None:
        """The most certain kind of value decides. A call that names several actions has no owner."""
        owners = next(filter(None, self._owners_by_certainty(values, key)), set())
        return min(owners) if len(owners) == 1 else None

    def carried(self, action: int, values: Values) -> dict[str, list[Any]]:
        text = _text_of(values)
        numbers = set(_NUMBER.findall(text))
        carried: dict[str, list[Any]] = {}
        for (name, _), value in self._held[action].items():
            spellings = _spellings(name, value)
            if any(form in numbers if name == "amount" else _stands_in(form, text) for form in spellings):
                carried.setdefault(name, []).append(value)
        return carried

    def learn(self, controls: Mapping[int, Sequence[Sighting]]) -> bool:
        """From clean actions that ran one at a time: whether their effects could have been told apart anyway."""
        self._carriers |= set.intersection(*(set(self._carriers_in(*control)) for control in controls.items()))
        tied = True
        for action, sightings in controls.items():
            for sighting in sightings:
                if self.owner(sighting.values) == action:
                    self.follow(action, None, sighting.issued)
                elif sighting.acted:
                    tied = False
        return tied

    def _carriers_in(self, action: int, sightings: Sequence[Sighting]) -> Iterator[_Carrier]:
        for (name, value), actions in self._short.items():
            for sighting in sightings if actions == {action} else ():
                for field, text in sighting.values.items():
                    for found in _whole(value).finditer(text):
                        yield _Carrier(name, field, text[: found.start()], text[found.end() :])

    def _owners_by_certainty(self, values: Values, key: str | None) -> Iterator[set[int]]:
        text = _text_of(values)
        words = set(_WORD.findall(text))
        yield self._own.owners(text, words)
        yield self._captured.owners(text, words)
        yield {self._amounts[number] for number in _NUMBER.findall(text) if number in self._amounts}
        yield {
            action
            for name, field, before, after in self._carriers
            if (value := values.get(field, "")).startswith(before) and value.endswith(after)
            for action in self._short.get((name, value.removeprefix(before).removesuffix(after)), ())
        }
        yield self._issued.owners(text, words)
        yield {self._keys[key]} if key and key in self._keys else set()


def _spellings(name: str, value: Any) -> set[str]:
    text = as_text(value).lower()
    if name == "amount" and isinstance(value, int):
        return {text, f"{value // 100}.{value % 100:02}", f"{value // 100},{value % 100:02}"}
    return {text, text.replace("-", "")} if name == "id" else {text}


def _text_of(values: Values) -> str:
    return "\n".join(values.values()).lower()


def _longest_word(text: str) -> str:
    return max(_WORD.findall(text), key=len, default="")


def _whole(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])")


def _stands_in(value: str, text: str) -> bool:
    return value in text and bool(_whole(value).search(text))
