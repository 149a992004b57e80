"""Smaller schedules. Hypothesis would try them one by one, at a restart each; all at once they share a round."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from indoubt.exploring.schedule import Schedule, Step

_PLAIN = Step("send")


def size(schedule: Schedule) -> tuple[int, int, int]:
    """Steps first, then actions, then faults."""
    steps = schedule.steps
    return len(steps), len({step.action for step in steps}), sum(step.sends and step.do != "send" for step in steps)


def smaller(schedule: Schedule) -> list[Schedule]:
    """Every choice among its steps, also with one fault taken out of a step. The smallest come first."""
    choices = (
        steps
        for length in range(1, len(schedule.steps) + 1)
        for steps in itertools.combinations(schedule.steps, length)
    )
    candidates = (_tidy(variant) for steps in choices for variant in (steps, *_with_one_fault_less(steps)))
    distinct = dict.fromkeys(Schedule(schedule.operation, steps) for steps in candidates if steps)
    return sorted((one for one in distinct if size(one) < size(schedule)), key=size)


def _with_one_fault_less(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    for place, step in enumerate(steps):
        if step.sends:
            yield *steps[:place], replace(_PLAIN, action=step.action), *steps[place + 1 :]


def _tidy(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Actions are numbered as they are first sent. Steps that come before that would do nothing."""
    numbers = {action: n for n, action in enumerate(dict.fromkeys(step.action for step in steps if step.sends), 1)}
    begun: set[int] = set()
    kept = []
    for step in steps:
        if step.sends:
            begun.add(step.action)
        if step.action in begun or (step.do == "withhold_callbacks" and step.action in numbers):
            kept.append(replace(step, action=numbers[step.action]))
        elif begun and step.do in ("reconnect", "quiet", "restart", "expire_keys"):  # these concern every action
            kept.append(replace(step, action=1))
    return tuple(kept)
