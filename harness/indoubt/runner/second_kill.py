"""A second kill, while the restarted service repeats a call by itself."""

import asyncio

from indoubt.gate.faults import Hold, Selector
from indoubt.gate.switchboard import Call
from indoubt.runner.crash import crash_together
from indoubt.runner.holds import Held
from indoubt.runner.stage import Stage
from indoubt.waiting import poll
from indoubt_providers import Reply

_STRAGGLERS = 0.3  # how long the first held call waits for the others
_DROP_LIMIT = 1.0


class HoldRecovery(Hold):
    """As a crash's `afterwards`: holds the request for the effect, and lets the calls that lead up to it through."""

    def __init__(self, selects: Selector, *, after_provider: bool) -> None:
        super().__init__(lambda _: True, after_provider=after_provider)
        self.has_landed = False
        self._selects = selects

    async def intercept(self, call: Call) -> Reply | None:
        return await super().intercept(call) if self._selects(call) else call.deliver().reply


async def crash_and_catch_recovery(stage: Stage, wave: list[Held]) -> None:
    """As `crash_together`. If a recovery's call is then held, the service is killed and started once more."""
    holds = {held: held.afterwards for held in wave if isinstance(held.afterwards, HoldRecovery)}

    def is_any_held() -> bool:
        return any(hold.calls for hold in holds.values())

    # A task, because a service that recovers before it listens is never ready while its call is held.
    crash = asyncio.create_task(crash_together(stage, wave))
    try:
        try:
            await poll(lambda: crash.done() or is_any_held(), float("inf"))
            if crash.done():
                crash.result()
            if due := [hold for held, hold in holds.items() if not held.miss]:
                if crash.done():
                    stage.nudge()
                if await poll(is_any_held, stage.watch):
                    patience = min(_STRAGGLERS, (stage.spec.timeout or 2) / 4)
                    await poll(lambda: all(hold.calls for hold in due), patience)
            if caught := [hold for hold in holds.values() if hold.open_calls]:
                crash.cancel()
                await _kill(stage, caught)
        finally:
            for held, hold in holds.items():
                hold.release(answer=False)
                stage.board.faults.pop(held.action, None)
        await (stage.restart() if caught else crash)
    finally:
        crash.cancel()


async def _kill(stage: Stage, caught: list[HoldRecovery]) -> None:
    stage.rig.progress("killing the service again, during its recovery")
    calls = {hold: hold.open_calls[-1] for hold in caught}
    await stage.kill()
    await poll(lambda: not any(hold.open_calls for hold in caught), _DROP_LIMIT)
    for hold, call in calls.items():
        before_its_timeout = stage.history.now() < call.event.at + (stage.spec.timeout or float("inf"))
        hold.has_landed = before_its_timeout and not hold.open_calls
