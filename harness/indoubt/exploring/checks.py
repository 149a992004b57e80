"""Judging a schedule. The checks belong to the catalogue, which registers them by entry point as any pack may."""

import functools
import itertools
from collections.abc import Iterator
from importlib.metadata import entry_points

from indoubt.errors import ConfigError, Unanswerable
from indoubt.exploring.faults import MISSED
from indoubt.exploring.player import COMPANION
from indoubt.history.events import Began, Noted
from indoubt.history.log import only
from indoubt.judge.results import Finding
from indoubt.judge.story import Story
from indoubt.judge.trials import Check, judge


@functools.cache
def installed_checks() -> list[Check]:
    checks = [entry.load() for entry in entry_points(group="indoubt.schedule_checks")]
    if not checks:
        raise ConfigError(
            "no check for schedules is installed (entry point `indoubt.schedule_checks`); reinstall indoubt"
        )
    return checks


def schedule_checks(story: Story) -> Iterator[Finding | str]:
    """For an experiment that uses a `Player`: every installed check, on each of its actions."""
    companions = list(_companions(story))
    trials = [judge(one, _all_checks) for one in (story, *companions) if one.first_step]
    findings = [finding for trial in trials for finding in trial.findings]
    yield from findings
    if findings:
        return
    notes = (note.text for one in (story, *companions) for note in only(Noted, one.events))
    if miss := next((note for note in notes if note.startswith(MISSED)), None):
        raise Unanswerable(miss)
    if stop := next((trial.stop for trial in trials if trial.stop), None):
        raise stop


def _all_checks(story: Story) -> Iterator[Finding | str]:
    for check in installed_checks():
        yield from check(story)


def _companions(story: Story) -> Iterator[Story]:
    later = map(story.history.of_action, itertools.count(story.action + 1))
    for events in itertools.takewhile(lambda events: events and events[0].round == story.began.round, later):
        began = events[0]
        if isinstance(began, Began) and began.action and (began.scenario, began.case) == (COMPANION, str(story.action)):
            yield Story(story.history, began.action)
