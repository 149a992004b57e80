"""The kill between dispatch and ack."""

import asyncio

from indoubt.errors import Inconclusive
from indoubt.runner.holds import GAVE_UP, Held, hold_together
from indoubt.runner.stage import Stage
from indoubt.waiting import poll
from indoubt.wording import plural

_SURELY_WAITING = 0.9  # of `timeout`, which the service counts from a little before the gate does
_DROP_LIMIT = 1.0

KILL_MISSED = (
    "The kill did not land: the held call stayed open, so the process that made it lived on. "
    "Start that process in `service.start`, or have `service.kill` end it well within `service.timeout`."
)


async def crash_together(stage: Stage, crashes: list[Held]) -> None:
    """Leaves the provider cut off and the service restarted, unless no hold landed."""
    stage.rig.progress(f"holding {plural(len(crashes), 'call')} to kill the service")
    try:
        if landed := await hold_together(stage, crashes):
            await asyncio.gather(*(crash.before_kill() for crash in landed if crash.before_kill))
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


async def _kill(stage: Stage, held: list[Held]) -> None:
    """A call also drops when the service gives up on it, and that must not pass for the kill."""
    waiting = [crash for crash in held if not crash.dispatch.answered]
    for crash in held:
        crash.dispatch.actor.note_fault()
    stage.cut_off()
    # A `kill` command or an engine takes its time, so the calls must be seen to drop before `timeout` could drop them.
    timeout = stage.spec.timeout if stage.spec.kill or stage.spec.in_containers else None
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
            crash.miss = Inconclusive(GAVE_UP)
    if not all(crash.miss for crash in held):
        stage.rig.kill_works = True
    elif stage.rig.kill_works is None and not any(dropped):
        stage.rig.kill_works = False


async def _drops_in_time(stage: Stage, crash: Held, timeout: float) -> bool:
    deadline = crash.hold.calls[-1].event.at + _SURELY_WAITING * timeout
    await poll(lambda: not crash.hold.open_calls, deadline - stage.history.now())
    return stage.history.now() < deadline
