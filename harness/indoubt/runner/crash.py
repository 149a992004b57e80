"""The kill between dispatch and ack, for as many actions as the service can have in flight."""

import asyncio
import time
from dataclasses import dataclass

from indoubt.errors import Inconclusive
from indoubt.gate.faults import Hold
from indoubt.gate.switchboard import Fault
from indoubt.history.events import Happened, Turn
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.stage import Stage
from indoubt.waiting import poll

_SHARE_OF_TIMEOUT = 0.7
_SURELY_WAITING = 0.9  # of `timeout`, which the service counts from a little before the gate does
_DROP_LIMIT = 1.0

_GAVE_UP = "The fault did not land: the service gave up on the held call before the kill."
KILL_MISSED = (
    "The kill did not land: the held call stayed open, so the process that made it lived on. "
    "Start that process in `service.start`, or have `service.kill` end it well within `service.timeout`."
)


class Crowded(Exception):
    """The hold did not land among others. The experiment starts again on a new action."""


@dataclass(eq=False)
class Crash:
    dispatch: Dispatch
    hold: Hold
    afterwards: Fault | None  # in place of the cut-off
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


async def crash_together(stage: Stage, crashes: list[Crash]) -> None:
    """Leaves the provider cut off and the service restarted, unless no hold landed."""
    stage.rig.progress(f"holding {len(crashes)} call{'s' * (len(crashes) > 1)} to kill the service")
    for crash in crashes:
        stage.board.faults[crash.action] = crash.hold
        crash.dispatch.start()
    try:
        await _wait_for_holds(stage, crashes)
        for crash in crashes:
            crash.miss = _why_missed(crash)
        landed = [crash for crash in crashes if not crash.miss]
        if landed:
            await _kill(stage, landed)
    finally:
        for crash in crashes:
            crash.hold.release(answer=False)
            del stage.board.faults[crash.action]
        await asyncio.gather(*(crash.dispatch.finish(1) for crash in crashes))
    if landed:
        stage.board.faults |= {
            crash.action: crash.afterwards for crash in landed if crash.afterwards and not crash.miss
        }
        await stage.restart()


async def _wait_for_holds(stage: Stage, crashes: list[Crash]) -> None:
    slowest = max((crash.dispatch.actor for crash in crashes), key=lambda actor: actor.latency)

    def held() -> int:
        return sum(bool(crash.hold.calls) for crash in crashes)

    def all_set() -> bool:
        return all(crash.is_set for crash in crashes)

    def progressed(since: int) -> bool:
        for crash in crashes:
            crash.dispatch.actor.nudge()
        return held() > since or all_set()

    await poll(lambda: progressed(0), slowest.reach)
    # A service that takes one request at a time lands one hold, and must be killed before that call times out.
    deadline = time.monotonic() + _SHARE_OF_TIMEOUT * (stage.spec.timeout or float("inf"))
    while held() and not all_set() and (left := deadline - time.monotonic()) > 0:
        so_far = held()
        if not await poll(lambda: progressed(so_far), min(left, 0.4 + 2 * slowest.latency)):  # noqa: B023
            break


def _why_missed(crash: Crash) -> Inconclusive | None:
    if not crash.hold.calls:
        return crash.dispatch.never_sent()
    if not crash.hold.open_calls:
        return Inconclusive(_GAVE_UP)
    return None


async def _kill(stage: Stage, held: list[Crash]) -> None:
    """A call also drops when the service gives up on it, and that must not pass for the kill."""
    waiting = [crash for crash in held if not crash.dispatch.answered]
    for crash in held:
        stage.history.record(Happened(action=crash.action, what=Turn.FAULTED))
    stage.cut_off()
    # A `kill` command takes its time, so its calls must be seen to drop before `timeout` could have dropped them.
    timeout = stage.spec.timeout if stage.spec.kill else None
    if timeout:
        _, *dropped = await asyncio.gather(stage.kill(), *(_drops_in_time(stage, crash, timeout) for crash in held))
    else:
        await stage.kill()
        await poll(lambda: not any(crash.hold.open_calls for crash in held), _DROP_LIMIT)
        dropped = [not crash.hold.open_calls for crash in held]
        await poll(lambda: all(crash.dispatch.answered for crash in waiting), _DROP_LIMIT)
    for crash, is_dropped in zip(held, dropped, strict=True):
        if not is_dropped:
            crash.miss = Inconclusive(KILL_MISSED)
        elif not timeout and crash in waiting and crash.dispatch.gave_up:
            crash.miss = Inconclusive(_GAVE_UP)
    if not all(crash.miss for crash in held):
        stage.rig.kill_works = True
    elif stage.rig.kill_works is None and not any(dropped):
        stage.rig.kill_works = False


async def _drops_in_time(stage: Stage, crash: Crash, timeout: float) -> bool:
    deadline = crash.hold.calls[-1].event.at + _SURELY_WAITING * timeout
    await poll(lambda: not crash.hold.open_calls, deadline - stage.history.now())
    return stage.history.now() < deadline
