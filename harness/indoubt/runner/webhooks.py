"""A scenario's hand on the provider's callbacks for one action."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from indoubt.gate.callbacks import Letter
from indoubt.gate.faults import Hold, asks_for_effect
from indoubt.history.events import CalledBack
from indoubt.runner.acting import Acting
from indoubt.runner.actor import Actor
from indoubt.waiting import poll


class Callbacks(Acting):
    def __init__(self, actor: Actor) -> None:
        self._actor, self._action = actor, actor.number
        self._courier = actor.stage.courier

    def withhold(self, *kinds: str) -> None:
        """None comes unless `deliver` sends it: from now on, or from the first request for one of these effects."""
        if kinds:
            self._courier.withheld_from[self._action] = kinds
        else:
            self._courier.withheld.add(self._action)

    def resume(self) -> None:
        """They come by themselves again."""
        self._courier.resume(self._action)

    @contextmanager
    def overtaken(self) -> Iterator[None]:
        """For `with`: those made so far stay back, while new ones come by themselves. Afterwards all are withheld."""
        earlier = self._courier.letters.pop(self._action, [])
        self.resume()
        try:
            yield
        finally:
            self.withhold()
            self._letters.extend(earlier)

    async def until_answered(self) -> None:
        """Waits for those that the service is handling."""
        await self._actor.wait_for(lambda: not self._courier.under_way[self._action], self._actor.reach)

    async def deliver(self, *, reverse: bool = False, copies: int = 1, owed: bool = False) -> list[CalledBack]:
        """Sends all that were made so far, or those `owed`: not sent yet, or last refused. Copies go at once."""
        letters = [letter for letter in self._letters if not (owed and letter.taken)]
        sent: list[CalledBack] = []
        for letter in reversed(letters) if reverse else letters:
            sent += await self._overlap(letter, copies) if copies > 1 else [await self._courier.deliver(letter)]
        return sent

    @property
    def _letters(self) -> list[Letter]:
        return self._courier.letters[self._action]

    async def _overlap(self, letter: Letter, copies: int) -> list[CalledBack]:
        """A handler is kept waiting at its first effect, so that the other copies find it under way."""
        actor, faults = self._actor, self._actor.stage.board.faults
        hold = Hold(asks_for_effect, after_provider=False)
        faults.setdefault(self._action, hold)
        deliveries = [asyncio.create_task(self._courier.deliver(letter)) for _ in range(copies)]

        def accounted_for() -> int:
            return sum(delivery.done() for delivery in deliveries) + len(hold.calls)

        try:
            await poll(lambda: bool(hold.calls) or accounted_for() >= copies, actor.reach)
            # Copies that wait for a lock never get that far.
            limit = min(0.1 + 2 * actor.latency, (actor.stage.spec.timeout or 2) / 4)
            await poll(lambda: accounted_for() >= copies, limit)
        finally:
            hold.release(answer=True)
            if faults.get(self._action) is hold:
                del faults[self._action]
        return await asyncio.gather(*deliveries)
