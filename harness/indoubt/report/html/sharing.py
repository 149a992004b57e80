"""The report's look, for another page to use."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import groupby

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup

from indoubt.history.events import Event
from indoubt.report.html.diagram import draw
from indoubt.report.html.folding import folded
from indoubt.report.html.moments import Moment, Shape, moments_of
from indoubt.report.html.templating import TEMPLATES

_CALLS = (Shape.CALL, Shape.LOST_CALL, Shape.DELAYED_CALL)


def diagram_styles() -> str:
    """The report's colours, light and dark, and the rules for its diagrams."""
    return "\n".join(TEMPLATES.get_template(name).render() for name in ("theme.css", "diagram.css"))


def html_templates(package: str) -> Environment:
    """A package's `templates` folder, escaped as the report is and able to import its `parts.html.j2`."""
    assert TEMPLATES.loader
    return TEMPLATES.overlay(loader=ChoiceLoader([PackageLoader(package), TEMPLATES.loader]))


def brief_diagram(
    events: Sequence[Event],
    label: str,
    evidence: Collection[int],
    waiting: Collection[int],
    reword: Callable[[str], str],
) -> Markup:
    """Without routes and the text of steps and replies, and with copies as one row, so that it can be shown large."""
    rows = []
    for moment, copies in groupby(map(_brief, moments_of(events, evidence, waiting, by_action=True))):
        count, title = len(list(copies)), reword(moment.title)
        rows.append(replace(moment, title=title if count == 1 else f"{title} ({count} times)"))
    return draw(folded(rows), label)


def _brief(moment: Moment) -> Moment:
    if moment.shape is Shape.EFFECT:
        return moment
    key, _, _route = moment.detail.rpartition(", ")
    return replace(moment, detail=key if moment.shape in _CALLS else "")
