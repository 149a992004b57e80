"""Sent mail as a provider's search shows it: late."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from .decoding import flatten
from .dialect import Call, Json
from .errors import ErrorKind, Refusal


class Sent(NamedTuple):
    row: Json
    at: float
    searchable_at: float

    def within(self, start: float = -math.inf, end: float = math.inf) -> bool:
        # Callers write "until now" in whole seconds.
        return start <= self.at and int(self.at) <= end


class Outbox:
    def __init__(self) -> None:
        self._sent: dict[str, Sent] = {}

    def add(self, call: Call, id: str, row: Json) -> None:
        self._sent[id] = Sent(row, call.now, call.searchable_at)

    def get(self, call: Call, missing: Refusal) -> Sent:
        sent = self._sent.get(call.id)
        if sent is None or sent.searchable_at > call.now:
            call.found_nothing = True
            raise missing
        return sent

    def newest_first(self, call: Call) -> Iterator[Sent]:
        return (sent for sent in reversed(self._sent.values()) if sent.searchable_at <= call.now)


def whole_number(call: Call, name: str, default: int, allowed: range, error: ErrorKind) -> int:
    text = flatten(call.params).get(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) not in allowed:
        raise Refusal(error, f"`{name}` must be a number from {allowed[0]} to {allowed[-1]}.")
    return int(text)


def moment(text: str, error: ErrorKind, zone: tzinfo = UTC) -> float:
    """From epoch seconds, ISO 8601 or RFC 2822. `zone` is for a time that names none."""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
        return float(text)
    try:
        time = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
        return time.replace(tzinfo=time.tzinfo or zone).timestamp()
    except ValueError, OverflowError:
        raise Refusal(error, f"{text!r} is not a date and time.") from None
