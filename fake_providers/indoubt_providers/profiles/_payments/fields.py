"""Reads a JSON request leniently: a number may come as text, and text as a number."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ...decoding import flatten
from ...errors import ErrorKind, Refusal
from .money import Money


def at(params: Any, path: str) -> Any:
    for name in path.split("."):
        params = params.get(name) if isinstance(params, dict) else None
    return params


def text(params: Any, path: str) -> str:
    """The value at a dotted path; empty when there is none, or it is no plain value."""
    value = at(params, path)
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""


def picked(params: Any, *paths: str) -> dict[str, str]:
    return flatten({path: at(params, path) for path in paths})


@dataclass(frozen=True, slots=True)
class Checks:
    """Reads that can fail, in one provider's words."""

    missing: ErrorKind
    invalid: ErrorKind

    def refusal(self, path: str, expected: str) -> Refusal:
        return Refusal(self.invalid, f"Field '{path}' must be {expected}.", field=path)

    def required(self, params: Any, path: str) -> str:
        if value := text(params, path):
            return value
        raise Refusal(self.missing, f"Required field '{path}' is not provided.", field=path)

    def matching(self, params: Any, path: str, pattern: str, expected: str) -> str:
        value = self.required(params, path)
        if not re.fullmatch(pattern, value):
            raise self.refusal(path, expected)
        return value

    def number(self, params: Any, path: str, *, least: int = 1, default: int | None = None) -> int:
        if default is not None and not text(params, path):
            return default
        expected = f"a whole number from {least}, of at most 12 digits"
        value = int(self.matching(params, path, r"[0-9]{1,12}", expected))
        if value < least:
            raise self.refusal(path, expected)
        return value

    def currency(self, params: Any, path: str) -> str:
        return self.matching(params, path, r"[A-Za-z]{3}", "a currency code of three letters").upper()

    def money(self, params: Any, amount: str, currency: str, *, least: int = 1) -> Money:
        return Money(self.number(params, amount, least=least), self.currency(params, currency))

    def period(self, params: Any, first: str, last: str) -> tuple[float, float]:
        """Two optional RFC 3339 times."""
        return self._time(params, first, float("-inf")), self._time(params, last, float("inf"))

    def _time(self, params: Any, path: str, default: float) -> float:
        if not (value := text(params, path)):
            return default
        try:
            # An unescaped + in a query arrives as a space.
            moment = datetime.fromisoformat(re.sub(r"(T\S+) ", r"\1+", value))
        except ValueError:
            raise self.refusal(path, "a time such as 2030-01-31T12:00:00Z") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
