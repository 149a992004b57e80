"""The few lines of a service that are worth showing."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

_AROUND_A_FAULT = 3
_AROUND_A_FIX = 2


class Line(NamedTuple):
    mark: str  # "", "blamed", "removed" or "added"
    number: int
    text: str


def at_fault(source: str, pieces: Sequence[str]) -> list[list[Line]]:
    lines = [
        Line("blamed" if any(piece in text for piece in pieces) else "", number, text)
        for number, text in enumerate(source.splitlines(), 1)
    ]
    blamed = [place for place, line in enumerate(lines) if line.mark]
    above = list(takewhile(attrgetter("text"), reversed(lines[: blamed[0]])))[:_AROUND_A_FAULT]
    below = list(takewhile(attrgetter("text"), lines[blamed[-1] + 1 :]))[:_AROUND_A_FAULT]
    return [[*reversed(above), *lines[blamed[0] : blamed[-1] + 1], *below]]


def diff(before: str, after: str) -> list[list[Line]]:
    """Its hunks. Where there are several, each gets less context, so that all fit on a slide."""
    old, new = before.splitlines(), after.splitlines()
    count = len(list(SequenceMatcher(None, old, new).get_grouped_opcodes(_AROUND_A_FIX)))
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(max(0, _AROUND_A_FIX + 1 - count)):
        hunk = []
        for tag, a, b, c, d in group:
            if tag != "equal":
                hunk += [Line("removed", place + 1, old[place]) for place in range(a, b)]
            hunk += [Line("" if tag == "equal" else "added", place + 1, new[place]) for place in range(c, d)]
        hunks.append(_trimmed(hunk))
    return hunks


def _trimmed(lines: list[Line]) -> list[Line]:
    filled = [place for place, line in enumerate(lines) if line.text or line.mark]
    return lines[filled[0] : filled[-1] + 1]
