"""The values that a probe's actions carry, and finding them again in replies and lists."""

import random
import re
from collections.abc import Container, Iterator
from typing import Any

from indoubt.config.placeholders import PER_ACTION
from indoubt.runner.values import Mint

OF_AN_ACTION = (*PER_ACTION, "price")
MARKS = {"text", "email", "amount", "price"}  # what tells one action's effects from another's

Path = tuple[str, ...]

_SMALLEST, _BLOCK = 100, 900  # a dollar clears every card network's minimum
_TOKEN = re.compile(r"(?:note|to)[0-9a-f]{10}|(?<![\w.:/-])\d{1,9}(?:\.\d{1,2})?(?![\w:/-])")
_ID_NAME = re.compile(r"(?i:^|_|message|psp)(?i:s?id|uuid|reference)$|[a-z]Id$")
_NOT_AN_OBJECT = re.compile(r"request|trace|debug|correlation|span|idem", re.IGNORECASE)


class SmallValues:
    def __init__(self) -> None:
        self._mint = Mint()
        self._amounts: list[int] = []
        self._next_block = _SMALLEST
        self.reserved: set[int] = set()  # never given out
        self._add_block()

    def fresh(self) -> dict[str, Any]:
        while not self._amounts or self._amounts[-1] in self.reserved:
            self._amounts.pop() if self._amounts else self._add_block()
        amount = self._amounts.pop()
        return self._mint.fresh() | {"amount": amount, "price": f"{amount / 100:.2f}"}

    def use_last(self, listed: Container[str]) -> None:
        """Amounts that are in the list already."""
        self._amounts.sort(key=lambda amount: str(amount) not in listed)

    def _add_block(self) -> None:
        self._amounts = random.sample(range(self._next_block, self._next_block + _BLOCK), _BLOCK)
        self._next_block += _BLOCK


def mark_of(values: dict[str, Any], name: str) -> str:
    return str(values[name]).partition("@")[0]


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The members of an array share a path."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, (*path, name))
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    elif value is not None and not isinstance(value, bool):
        yield path, value


def marks_in(leaf: Any) -> Iterator[str]:
    for token in _TOKEN.findall(str(leaf)):
        if "." not in token:
            yield token
        else:  # an amount in major units, or a whole one that was made a float
            yield str(round(float(token) * 100))
            if float(token).is_integer():
                yield token.partition(".")[0]


def marks_at(item: Any, path: Path) -> set[str]:
    return {mark for found, leaf in leaves(item) if found == path for mark in marks_in(leaf)}


def id_paths(value: Any) -> list[Path]:
    """The fields that may name an object, likeliest first."""
    paths = dict.fromkeys(path for path, _ in leaves(value) if path and _ID_NAME.search(path[-1]))
    named = [path for path in paths if not _NOT_AN_OBJECT.search(".".join(path))]
    return sorted(named, key=lambda path: (path[-1].lower() != "id", len(path)))


def leaf_at(value: Any, path: Path) -> Any:
    return next((leaf for found, leaf in leaves(value) if found == path), None)
