"""Keeps a diagram short when a service tries the same thing many times. Evidence is never folded."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from indoubt.report.html.moments import Moment, Shape
from indoubt.wording import plural

_LONGEST_CYCLE = 8
_MOST_MOMENTS = 60
_KEPT_AT_AN_END = 20


def folded(moments: Sequence[Moment]) -> list[Moment]:
    pieces = list(_without_repeats(moments))
    if len(pieces) > _MOST_MOMENTS:  # attempts that interleave have no cycle to find
        head, middle, tail = (
            pieces[:_KEPT_AT_AN_END],
            pieces[_KEPT_AT_AN_END:-_KEPT_AT_AN_END],
            pieces[-_KEPT_AT_AN_END:],
        )
        pieces = [*head, *_only_landmarks(middle), *tail]
    return [piece[0] if len(piece) == 1 else _fold(piece) for piece in pieces]


def _without_repeats(moments: Sequence[Moment]) -> Iterator[Sequence[Moment]]:
    """Single moments, and as one piece each the repeats between the first and last turn of a cycle."""
    looks = [place if _is_landmark(one) else (one.shape, one.like) for place, one in enumerate(moments)]
    start = 0
    while start < len(moments):
        length, turns = _cycle_at(looks, start)
        yield from ([moment] for moment in moments[start : start + length])
        if turns > 1:
            yield moments[start + length : start + length * (turns - 1)]
        start += length * max(turns - 1, 1)


def _cycle_at(looks: Sequence[Hashable], start: int) -> tuple[int, int]:
    if looks[start] in looks[start + 1 : start + 1 + _LONGEST_CYCLE]:
        for length in range(1, _LONGEST_CYCLE + 1):
            cycle, turns = looks[start : start + length], 1
            while looks[start + length * turns : start + length * (turns + 1)] == cycle:
                turns += 1
            if length * (turns - 2) > 2:  # a fold must save more room than it takes
                return length, turns
    return 1, 1


def _only_landmarks(pieces: Sequence[Sequence[Moment]]) -> Iterator[Sequence[Moment]]:
    for kept, run in groupby(pieces, lambda piece: _is_landmark(piece[0])):
        neighbours = list(run)
        yield from neighbours if kept else [[moment for piece in neighbours for moment in piece]]


def _is_landmark(moment: Moment) -> bool:
    return bool(moment.stress) or moment.shape in (Shape.KILL, Shape.RESTART)


def _fold(moments: Sequence[Moment]) -> Moment:
    shapes = Counter(moment.shape for moment in moments)
    counts = {
        "step": shapes[Shape.STEP] + shapes[Shape.STATUS],
        "request": shapes[Shape.CALL] + shapes[Shape.LOST_CALL] + shapes[Shape.DELAYED_CALL],
        "effect": shapes[Shape.EFFECT],
    }
    title = ", ".join(plural(count, f"more {noun}") for noun, count in counts.items() if count)
    return Moment(Shape.FOLD, title or f"{len(moments)} more like this", like=Shape.FOLD)
