"""Copies of one request that race each other."""

import asyncio

from indoubt.gate.faults import Hold
from indoubt.runner.actor import Performed
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.stepping import Stepping

_HEAD_START = 0.05  # of one burst over the next, for a service that is slow to answer


class Racing(Stepping):
    async def submit_together(self, copies: int, label: str) -> None:
        """Submits several times at once, and once more while the provider call is held, so that some must overlap."""
        actor = self._actor
        dispatches = [Dispatch(actor, self.subject.effects[0], label) for _ in range(copies + 1)]
        hold = self._stage.board.faults[actor.number] = Hold(dispatches[0].selects, after_provider=False)

        def gave_up() -> bool:
            return len(hold.open_calls) < len(hold.calls)

        def all_arrived() -> bool:
            return sum(one.answered for one in dispatches) + len(hold.calls) > copies

        try:
            for dispatch in dispatches[:-1]:
                dispatch.start()
            await actor.wait_for(lambda: bool(hold.calls) or all(one.failed for one in dispatches[:-1]), actor.reach)
            dispatches[-1].start()
            # Copies that wait for a lock never answer while the call is held.
            limit = min(0.1 + 2 * actor.latency, (self._stage.spec.timeout or 2) / 2)
            await actor.wait_for(lambda: all_arrived() or gave_up(), limit)
            if gave_up():  # the hold outlasted the service's timeout, and so became a fault
                actor.note_fault()
        finally:
            hold.release(answer=True)
            del self._stage.board.faults[actor.number]
        for dispatch in dispatches:
            await dispatch.wait(None)
        actor.last_submit = next((one.performed for one in dispatches if not one.failed), None)

    async def submit_in_bursts(self, bursts: int, copies: int, label: str) -> None:
        """Each burst is of a new sibling. No fault can hold open a race that ends before the provider call."""
        siblings = [self._actor.sibling() for _ in range(bursts)]
        await asyncio.gather(*(sibling.prepare() for sibling in siblings))
        if self.subject.prepare_lingers:
            await self.quiet()
        under_way: list[asyncio.Future[list[Performed]]] = []
        try:
            for sibling in siblings:
                async with self._stage.bursting:
                    permits = [bool(under_way), *[False] * (copies - 1)]
                    sent = (sibling.perform("submit", label, permits_effect=one, queue=False) for one in permits)
                    under_way.append(asyncio.gather(*sent))
                    await asyncio.wait(under_way[-1:], timeout=_HEAD_START)
            promised = sum(any(done.is_promising for done in burst) for burst in await asyncio.gather(*under_way))
        finally:
            for burst in under_way:
                burst.cancel()
        await self._actor.wait_for(lambda: len(self.effects) >= promised * self.subject.effects[0].count)
