"""What a scenario can do to the provider for its action, with the service alive."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager

from indoubt.config.placeholders import as_text
from indoubt.errors import Moot
from indoubt.gate.faults import Decline, Outage
from indoubt.history.events import Replied
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.round import Need
from indoubt.runner.stepping import Stepping
from indoubt.vocabulary import Answer, World


class ProviderTrouble(Stepping):
    async def submit_and_decline(self) -> None:
        """Submits, and the provider turns every attempt down in plain words."""
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        decline = Decline(dispatch.selects)
        await dispatch.start_into(decline, lambda: decline.has_landed)
        await dispatch.wait(self._limit_without_provider)

    async def submit_and_refuse_connections(self) -> None:
        """Submits while nothing listens for the provider, so that the call never leaves."""
        await self._round.park(Need.LAST_FLOOR)
        actor, rig = self._actor, self._stage.rig
        async with AsyncExitStack() as refusing:
            await refusing.enter_async_context(rig.toxiproxy.down() if rig.toxiproxy else rig.listeners.down())
            answer = (await actor.perform("submit", limit=self._limit_without_provider)).reply.answer
            if answer is Answer.ACCEPTED and actor.can_read_status:
                limit = 0.2 + 2 * actor.latency
                answer = (await actor.status_until(lambda now: now is not Answer.ACCEPTED, "", limit)).answer
        if answer is Answer.ACCEPTED:  # a refused connection leaves no trace at the gate
            raise Moot("Not tried: a refused connection, as the service gave no sign of having met it.")
        actor.note_fault()

    @contextmanager
    def outage(self, world: str = World.APPLIED) -> Iterator[None]:
        """For `with`: this action and its siblings get no reply to requests for their effect, or to lookups."""
        faults, number = self._stage.board.faults, self._actor.number
        faults[number] = Outage(self.subject.effects[0].provider, applies=World(world) is World.APPLIED)
        try:
            yield
        finally:
            faults.pop(number, None)

    async def submit_into_outage(self, *, permits_effect: bool = False) -> None:
        """Inside `outage`: submits, and waits until the service has met it."""
        actor, outage = self._actor, self._stage.board.faults[self._actor.number]
        assert isinstance(outage, Outage)
        so_far = outage.struck
        done = await actor.perform("submit", permits_effect=permits_effect, limit=self._limit_without_provider)
        if done.is_promising:
            await actor.wait_for(lambda: outage.struck > so_far, actor.reach)
        if outage.struck == so_far:
            raise Dispatch(actor, self.subject.effects[0]).never_sent()
        actor.note_fault()

    async def list_unknowns(self, crowd: Sequence["ProviderTrouble"]) -> Replied:
        """Performs `unknowns`. Its reply's `captured["items"]` are the siblings that the whole output names."""
        done = await self._actor.perform("unknowns")
        operation = self.subject.operation
        names = ["id", *operation.prepared, *operation.submit.capture]

        def is_named(values: dict[str, object]) -> bool:
            marks = (re.escape(as_text(values[name])) for name in names if name in values)
            return bool(re.search(rf"(?<![A-Za-z0-9])({'|'.join(marks)})(?![A-Za-z0-9])", done.response.body))

        done.reply.captured["items"] = [one._actor.item for one in crowd if is_named(one._actor.values)]
        return done.reply
