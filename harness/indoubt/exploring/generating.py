"""Hypothesis draws the schedules. It draws a round's worth at a time, since they are to share their kills."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum

from hypothesis import HealthCheck, Phase, Verbosity, configuration, given, seed, settings
from hypothesis import strategies as st

from indoubt.exploring.means import NEEDS, material_fields
from indoubt.exploring.schedule import MOST_ACTIONS, PARAMETERS, Schedule, Step
from indoubt.history.events import Controlled
from indoubt.scenario import Subject, unmet
from indoubt.vocabulary import Trouble, World

MOST_STEPS = 7
_DRAWN_AT_ONCE = 64
_MOST_STARTS = 2  # a round takes as long as its longest schedule
_STARTS = {"send_and_kill": 1, "send_and_kill_twice": 2, "restart": 1}
# Many services make no call for a retry, so faults are kept few: one that does not land costs the whole schedule.
_OPENINGS = {"send_and_kill": 4, "send_into": 4, "send_and_kill_twice": 1, "send_late": 1, "send": 1}
_AFTER_A_VERDICT = {"send_and_kill": 4, "send_into": 2, "send_late": 1, "send": 2}
_SEQUELS = dict.fromkeys(PARAMETERS, 2) | {"send": 6, "send_and_kill": 1, "send_into": 1, "send_late": 1}
_SEQUELS |= {"send_and_kill_twice": 0, "expire_keys": 0, "withhold_callbacks": 0}


def draw(subject: Subject, control: Controlled, count: int, entropy: str, *, disturbing: bool) -> list[Schedule]:
    """`disturbing` allows the steps that would blunt other schedules of the round: failing lookups and expiry."""
    drawn: dict[Schedule, None] = {}
    length = min(2 * count, _DRAWN_AT_ONCE)  # some repeat

    # Many schedules to an example, and few examples: Hypothesis makes later ones by varying earlier ones a little.
    @settings(
        settings.get_profile("default"),
        max_examples=2,  # the simplest, and a random one
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(st.lists(_schedules(subject, control, disturbing), min_size=length, max_size=length))
    def collect(batch: list[tuple[Step, ...]]) -> None:
        drawn.update(dict.fromkeys(Schedule(subject.name, steps) for steps in batch))

    with tempfile.TemporaryDirectory() as scratch:  # it keeps caches in its home even with no database
        configuration.set_hypothesis_home_dir(scratch)
        try:
            for number in range(2 * count // length + 1):
                if len(drawn) < count:
                    seed(f"{entropy} {number}")(collect)()
        finally:
            configuration.set_hypothesis_home_dir(None)
    return list(drawn)[:count]


def _schedules(subject: Subject, control: Controlled, disturbing: bool) -> st.SearchStrategy[tuple[Step, ...]]:
    possible = {do: _variants(do, subject, control, disturbing) for do in PARAMETERS}
    expires = disturbing and bool(possible["expire_keys"])
    if expires:
        possible["send_and_kill_twice"] = []  # it would catch other calls by chance, whose keys then expire

    # Built once: Hypothesis validates each new strategy, which costs more than drawing from it.
    variants = {do: st.sampled_from(some) for do, some in possible.items() if some}

    def steps(weights: dict[str, int]) -> st.SearchStrategy[Step]:
        names = [do for do, weight in weights.items() if possible[do] for _ in range(weight)]
        return st.sampled_from(names).flatmap(variants.__getitem__)

    actions = st.sampled_from([1] * 12 + [2, 2, MOST_ACTIONS] if control.tied else [1])
    # A verdict reopens an action that a service would not send again, so a fault right after it can land.
    reopened = st.tuples(st.sampled_from(possible["resolve"] or [Step("reconnect")]), steps(_AFTER_A_VERDICT))
    single = st.tuples(steps(_SEQUELS))
    phrase = st.sampled_from([False, False, False, True]).flatmap(lambda two: reopened if two else single)
    sequel = st.builds(lambda some, action: [replace(step, action=action) for step in some], phrase, actions)
    return st.builds(
        _arranged,
        st.sampled_from([[], possible["withhold_callbacks"]]),
        steps(_OPENINGS),
        st.lists(sequel, min_size=1, max_size=4).map(lambda phrases: [step for some in phrases for step in some]),
        st.integers(0, 2) if expires else st.none(),
    )


def _variants(do: str, subject: Subject, control: Controlled, disturbing: bool) -> list[Step]:
    if unmet(NEEDS.get(do, ()), subject):
        return []
    choices: list[tuple[Enum, ...]] = list(itertools.product(*PARAMETERS[do].values()))
    if do == "send_changed":
        choices = [(field,) for field in material_fields(subject, control.carried)]
    elif do == "send_into":
        # An SMTP error code is the server's word that it did not take the message.
        troubles = list(Trouble) if subject.speaks_http(subject.effects[0]) else [Trouble.SILENCE]
        choices = [(one, world) for one in troubles if disturbing or one is not Trouble.BLIND for world in one.worlds]
        choices += [choice for choice in choices if choice[1] is World.NEVER_ARRIVED]  # both worlds as often
    return [Step(do, arguments) for arguments in choices]


def _arranged(prelude: Sequence[Step], opening: Step, sequels: list[Step], expiry: int | None) -> tuple[Step, ...]:
    if expiry is not None:
        sequels = [*sequels[:expiry], Step("expire_keys"), *sequels[expiry:]]
    steps: list[Step] = []
    begun: set[int] = set()
    starts = 0
    for step in _without_idle_faults([opening, *sequels]):
        cost = _STARTS.get(step.do, 0)
        if starts + cost > _MOST_STARTS or (step.do == "reconnect" and steps[-1].do == "reconnect"):
            continue
        if step.sends:
            begun.add(step.action)
        steps.append(step if step.action in begun else replace(step, action=1))
        starts += cost
    return (*prelude, *steps)[:MOST_STEPS]


def _without_idle_faults(steps: Sequence[Step]) -> Iterator[Step]:
    """An action that is known to be done makes no call for a fault to strike. If it does, a plain `send` shows it."""
    sent: set[int] = set()
    made: set[int] = set()
    known: set[int] = set()
    for step in steps:
        action = step.action
        yield Step("send", action=action) if step.sends and action in known else step
        if (step.do == "send" and action not in sent) or (step.do == "resolve" and action in made):
            known.add(action)
        if step.sends:
            sent.add(action)
        if step.do == "send_late" or World.APPLIED in step.arguments:
            made.add(action)
