"""Holding one provider call for each of several actions, as many as the service can have in flight."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from indoubt.errors import Inconclusive
from indoubt.gate.faults import Hold
from indoubt.gate.switchboard import Fault
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.stage import Stage
from indoubt.waiting import poll

_SHARE_OF_TIMEOUT = 0.7

GAVE_UP = "The fault did not land: the service gave up on the held call before it struck."


class Crowded(Exception):
    """The hold did not land among others. The experiment starts again on a new action."""


@dataclass(eq=False)
class Held:
    dispatch: Dispatch
    hold: Hold
    afterwards: Fault | None  # what the action's later calls meet
    before_kill: Callable[[], Awaitable[None]] | None = None
    miss: Inconclusive | None = None

    @property
    def action(self) -> int:
        return self.dispatch.actor.number

    @property
    def is_set(self) -> bool:
        """Nothing more will come of waiting."""
        if not self.hold.calls:
            return self.dispatch.failed
        return self.dispatch.answered or not self.dispatch.actor.needs_submits_reply


async def hold_together(stage: Stage, wave: Sequence[Held]) -> list[Held]:
    """Submits all, and gives those whose call is held and still open. The others get their `miss`."""
    for held in wave:
        stage.board.faults[held.action] = held.hold
        held.dispatch.start()
    await _wait_for_holds(stage, wave)
    for held in wave:
        if not held.hold.calls:
            held.miss = held.dispatch.never_sent()
        elif not held.hold.open_calls:
            held.miss = Inconclusive(GAVE_UP)
    return [held for held in wave if not held.miss]


async def _wait_for_holds(stage: Stage, wave: Sequence[Held]) -> None:
    slowest = max((held.dispatch.actor for held in wave), key=lambda actor: actor.latency)

    def landed() -> int:
        return sum(bool(held.hold.calls) for held in wave)

    def all_set() -> bool:
        return all(held.is_set for held in wave)

    async def progresses(limit: float) -> bool:
        so_far = landed()

        def has_progressed() -> bool:
            for held in wave:
                held.dispatch.actor.nudge()
            return landed() > so_far or all_set()

        return await poll(has_progressed, limit)

    await progresses(slowest.reach)
    # A service that takes one request at a time lands one hold, and must be struck before that call times out.
    deadline = time.monotonic() + _SHARE_OF_TIMEOUT * (stage.spec.timeout or float("inf"))
    while landed() and not all_set() and (left := deadline - time.monotonic()) > 0:
        if not await progresses(min(left, 0.4 + 2 * slowest.latency)):
            break
