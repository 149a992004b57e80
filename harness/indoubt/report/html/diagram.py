"""Sequence diagrams in SVG, styled by templates/diagram.css.

Lanes stand at percentages and rows at pixels, so a diagram fits any width without shrinking its text.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from markupsafe import Markup

from indoubt.report.html.moments import Moment, Shape
from indoubt.report.html.templating import TEMPLATES
from indoubt.report.narration import Cast
from indoubt.wording import quoted

_CALLER, _SERVICE, _PROVIDER = 10, 50, 90
_LANES = {"caller": _CALLER, "service": _SERVICE, "provider": _PROVIDER}
_OF_A_SERVICE = Cast()
_TOP, _BOTTOM = 34, 6
_NARROW, _WIDE = 38, 62  # characters in a line, on a phone and elsewhere
_BOLD_LOSES = 8
_LONGEST_TOOLTIP = 300
_UUID = re.compile(r"\b([0-9a-f]{6})[0-9a-f]{2}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")  # it would fill a line
_MACROS: Any = TEMPLATES.get_template("diagram.svg.j2").module


class Arrow(NamedTuple):
    start: int
    end: int
    tip: str = "head"


_ARROWS = {
    Shape.STEP: Arrow(_CALLER, _SERVICE),
    Shape.REPLY: Arrow(_SERVICE, _CALLER),
    Shape.STATUS: Arrow(_SERVICE, _CALLER),
    Shape.NO_REPLY: Arrow(_SERVICE, 28, "cross"),
    Shape.CALL: Arrow(_SERVICE, _PROVIDER),
    Shape.LOST_CALL: Arrow(_SERVICE, 72, "cross"),
    Shape.DELAYED_CALL: Arrow(_SERVICE, 72, "pause"),
    Shape.LATE_CALL: Arrow(72, _PROVIDER),
    Shape.ACK: Arrow(_PROVIDER, _SERVICE),
    Shape.LOST_ACK: Arrow(_PROVIDER, 68, "cross"),
}
_HEIGHTS = {Shape.EFFECT: 32, Shape.KILL: 32, Shape.RESTART: 32, Shape.TURN: 22, Shape.FOLD: 32}


def draw(moments: Sequence[Moment], label: str, cast: Cast = _OF_A_SERVICE) -> Markup:
    return _svg(moments, _tops([[moment] for moment in moments], 0), label, cast)


def draw_twins(
    left: Sequence[Moment], right: Sequence[Moment], labels: Sequence[str], cast: Cast
) -> tuple[Markup, Markup]:
    """What happened alike in both stands at the same height, so that the difference shows."""
    matcher = SequenceMatcher(None, [one.like for one in left], [one.like for one in right], autojunk=False)
    rows = [row for _, a, b, c, d in matcher.get_opcodes() for row in zip_longest(left[a:b], right[c:d])]
    return _svg(left, _tops(rows, 0), labels[0], cast), _svg(right, _tops(rows, 1), labels[1], cast)


def _tops(rows: Sequence[Sequence[Moment | None]], column: int) -> list[int]:
    """Where each moment of a column begins, and last where the diagram ends."""
    tops, y = [], _TOP
    for row in rows:
        if row[column]:
            tops.append(y)
        y += max(_height(moment.shape, moment.detail) for moment in row if moment)
    return [*tops, y + _BOTTOM]


def _height(shape: Shape, detail: str) -> int:
    return _HEIGHTS.get(shape) or (47 if detail else 33)


def _svg(moments: Sequence[Moment], tops: Sequence[int], label: str, cast: Cast) -> Markup:
    packed = _tops([[moment] for moment in moments], 0)  # with no gaps, for twins that a phone stacks
    places = [
        f'transform="translate(0 {top})"' + (f' style="--packed:{tight}px"' if tight != top else "")
        for top, tight in zip(tops, packed, strict=True)
    ]
    # Joined here because a template's loop is most of the cost of a large report. Only numbers are added.
    rows = "\n".join(
        f"<g {place}>{_row(one.shape, one.title, one.detail, one.stress)}</g>"
        for one, place in zip(moments, places, strict=False)
    )
    kills = [place for place, moment in enumerate(moments) if moment.shape is Shape.KILL]
    restarts = [place for place, moment in enumerate(moments) if moment.shape is Shape.RESTART]
    deaths = [
        (Markup(places[kill]), tops[next((one for one in restarts if one > kill), -1)] - tops[kill]) for kill in kills
    ]
    return Markup(_MACROS.frame(Markup(rows), tops[-1], packed[-1], _LANES, cast, deaths, label))


@lru_cache(maxsize=4096)
def _row(shape: Shape, title: str, detail: str, stress: str) -> str:
    height = _height(shape, detail)
    if shape is Shape.EFFECT:
        title, detail = f"{title}: {detail}", ""
    return str(
        _MACROS.row(
            shape,
            _line(title, _BOLD_LOSES * (shape is Shape.EFFECT)),
            _line(detail),
            stress,
            height,
            _ARROWS.get(shape),
            _LANES,
        )
    )


def _line(text: str, shorter_by: int = 0) -> tuple[str, str, str]:
    """What a phone shows of it, what a wider screen adds, and a tooltip if a phone does not show all."""
    whole = quoted(text, _LONGEST_TOOLTIP)
    shown = quoted(_UUID.sub(r"\1…", whole), _WIDE - shorter_by)
    narrow = _NARROW - shorter_by
    return shown[:narrow], shown[narrow:], whole if len(whole) > narrow else ""
