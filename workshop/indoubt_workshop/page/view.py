"""The classroom as HTML."""

import re

import indoubt
from indoubt_workshop.course.classroom import Classroom
from indoubt_workshop.course.listing import at_fault, diff
from indoubt_workshop.course.outcome import dollars

_TEMPLATES = indoubt.html_templates(__package__)


def render(room: Classroom) -> str:
    take, broken = room.take, room.source(fixed=False)
    evidence = [event.seq for event in take.outcome.evidence] if take.outcome else []
    return _TEMPLATES.get_template("room.html.j2").render(
        room=room,
        lesson=room.lesson,
        take=take,
        dollars=dollars,
        diagram=take.scene.live.diagram("The messages of this run so far", evidence, _in_plain_words),
        blamed=at_fault(broken, room.lesson.blame),
        fix=diff(broken, room.source(fixed=True)),
    )


def _in_plain_words(title: str) -> str:
    """A learner has not seen the config, so its names for a verdict give way to those on the buttons."""
    if title.startswith("resolve."):
        title = re.sub(r"^resolve\.\w+:", "service records:", title)
        title = title.replace("resolve.", "operator: ").replace("applied", "billed")
    return title.replace("_", " ")
