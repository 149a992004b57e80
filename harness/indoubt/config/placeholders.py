"""`{name}` in a config string: finding it and filling it in."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

PER_ACTION = ("id", "amount", "currency", "email", "text", "principal")

# Braces around anything but a name are text, so JSON and regular expressions need no escaping.
_TOKEN = re.compile(r"\{(\s*[A-Za-z_][\w.-]*\s*)\}|\{\{|\{|\}\}?")


class Slot(NamedTuple):
    name: str


class Unfilled(Exception):
    """A step needs a value that no earlier step captured."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name


@cache
def parse(text: str) -> tuple[str | Slot, ...]:
    parts: list[str | Slot] = []
    opened: list[str] = []
    position = 0
    while token := _TOKEN.search(text, position):
        parts.append(text[position : token.start()])
        position = token.end()
        parts.append(Slot(token[1]) if token[1] else token[0][0])
        if token[0] in ("{", "{{"):
            opened.append(token[0])
        elif not token[1] and (opened.pop() if opened else "{") == "{":
            position = token.start() + 1  # `}}` is one brace only where it closes `{{`
    parts.append(text[position:])
    return tuple(part for part in parts if part != "")


def strings_in(value: Any) -> Iterator[str]:
    """Every string in a string, list or table, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from strings_in(item)


def names_in(value: Any) -> list[str]:
    slots = (part for text in strings_in(value) for part in parse(text) if isinstance(part, Slot))
    return list(dict.fromkeys(slot.name for slot in slots))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def fill(text: str, values: Mapping[str, Any], escape: Callable[[str, str], str] | None = None) -> str:
    """`escape` is given each placeholder's name and text."""

    def filled(slot: Slot) -> str:
        value = as_text(_look_up(slot, values))
        return escape(slot.name, value) if escape else value

    return "".join(part if isinstance(part, str) else filled(part) for part in parse(text))


def fill_json(value: Any, values: Mapping[str, Any]) -> Any:
    """A string that is exactly one placeholder keeps the value's type."""
    if isinstance(value, Mapping):
        return {fill(key, values): fill_json(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [fill_json(item, values) for item in value]
    if not isinstance(value, str):
        return value
    match parse(value):
        case (Slot() as slot,):
            return _look_up(slot, values)
    return fill(value, values)


def _look_up(slot: Slot, values: Mapping[str, Any]) -> Any:
    if slot.name not in values:
        raise Unfilled(slot.name)
    return values[slot.name]
