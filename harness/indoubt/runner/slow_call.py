"""What can happen while the service waits for a provider's reply."""

import asyncio

from indoubt.errors import Inconclusive
from indoubt.gate.faults import Hold
from indoubt.history.events import Struck
from indoubt.runner.acting import Acting
from indoubt.runner.actor import Performed
from indoubt.runner.dispatch import Dispatch


class SlowCall(Acting):
    def __init__(self, dispatch: Dispatch, hold: Hold) -> None:
        self._dispatch, self._hold, self._actor = dispatch, hold, dispatch.actor
        self._retries: list[asyncio.Task[Performed]] = []

    async def retry(self, label: str = "") -> None:
        """It is not waited for beyond a moment, since a service may rightly keep it until the first call is over."""
        self._retries.append(asyncio.create_task(self._actor.perform("retry", label, queue=False)))
        await asyncio.wait(self._retries[-1:], timeout=0.1 + 2 * self._actor.latency)

    async def hang_up(self) -> None:
        """The caller of `submit` closes its connection."""
        if not self._dispatch.answered:
            await self._dispatch.finish(0)
            self._actor.stage.history.record(Struck(action=self._actor.number, how="the caller hangs up"))

    def release(self) -> None:
        """The service gets the provider's reply now, before the block ends."""
        self._hold.release(answer=True)

    async def outlast_timeout(self) -> None:
        first, limit = self._hold.calls[0], 1.5 * (self._actor.stage.spec.timeout or 0) + 2
        await self._actor.wait_for(lambda: not first.connected(), limit)
        if first.connected():
            raise Inconclusive(f"The fault did not land: after {limit:g} s the service was still waiting.")

    async def finish(self) -> None:
        await self._dispatch.wait(None)
        await asyncio.gather(*self._retries)
