"""What a scenario can do to the provider for its action, with the service alive."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from indoubt.config.placeholders import as_text
from indoubt.errors import Moot
from indoubt.gate.faults import PAYMENTS, Decline, Outage, Steer
from indoubt.gate.scripted import Script, Scripted
from indoubt.gate.troubles import Troubled
from indoubt.history.events import Called, Expected, Replied, Struck
from indoubt.history.log import only
from indoubt.runner.actor import Performed
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.round import Need
from indoubt.runner.stepping import Stepping
from indoubt.vocabulary import Answer, Trouble, World
from indoubt_providers import Course

_LONGEST_BACK_OFF = 2.5  # of an SDK, between two of its first few attempts


class ProviderTrouble(Stepping):
    async def submit_into(
        self, trouble: Trouble, world: str = World.APPLIED, at: Expected | None = None, *, last: bool = False
    ) -> None:
        """Submits, with no kill. Every attempt meets the trouble until `lift_faults`. `at` is as for `crash`."""
        actor = self._actor
        if trouble is Trouble.BLIND:
            actor.require_apart("makes lookups fail")
        dispatch = Dispatch.aimed(actor, at, last=last)
        fault = Troubled(dispatch.selects, trouble, applies=World(world) is World.APPLIED)
        await dispatch.start_into(fault, lambda: bool(fault.first))
        await self._see_out(dispatch)

    async def submit_through(self, fault: Script, at: Expected | None = None) -> None:
        """Submits, with no kill. Each attempt at the effect goes to `fault` until `lift_faults`."""
        dispatch = Dispatch.aimed(self._actor, at)
        self._actor.scripted.append(scripted := Scripted(dispatch.selects, fault))
        await dispatch.start_into(scripted, lambda: scripted.has_landed)
        await self._see_out(dispatch)

    async def _see_out(self, dispatch: Dispatch) -> None:
        """Until the service has made what it will of a fault that has landed."""
        await dispatch.wait(self._limit_without_provider)
        if not dispatch.answered:  # it will not answer until the provider does
            self._stage.board.faults.pop(self._actor.number, None)
            await dispatch.wait(None)
        elif dispatch.was_accepted:
            await self._read_workers_answer()  # a retry could cover up what a queue made of the trouble

    async def _read_workers_answer(self, limit: float | None = None) -> Answer | None:
        """Gives a worker that has just met a fault a moment, or `limit`, to store its answer."""
        if not self._actor.can_read_status:
            return None
        limit = 0.2 + 2 * self._actor.latency if limit is None else limit
        return (await self._actor.status_until(lambda now: now is not Answer.ACCEPTED, "", limit)).answer

    async def let_attempts_end(self) -> None:
        """Waits out an SDK's own attempts, which the service cannot stop once they have begun."""
        history = self._stage.history

        def have_ended() -> bool:
            calls = [call for call in only(Called, history.of_action(self._actor.number)) if call.asks_for]
            return not calls or history.now() - calls[-1].at > _LONGEST_BACK_OFF

        await self._actor.wait_for(have_ended, 4 * _LONGEST_BACK_OFF)

    async def submit_and_decline(self) -> None:
        """Submits, and the provider turns every attempt down in plain words."""
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        decline = Decline(dispatch.selects)
        await dispatch.start_into(decline, lambda: decline.has_landed)
        await dispatch.wait(self._limit_without_provider)

    async def submit_and_fail_payment(self, *, permits_effect: bool = False) -> None:
        """As `submit_and_decline`, but the provider keeps a failed payment and makes its callbacks."""
        _, submit = await self._submit_steered(Course.DECLINED, permits_effect)
        await asyncio.wait([submit], timeout=self._limit_without_provider)
        self._stage.board.faults.pop(self._actor.number, None)
        await submit

    @asynccontextmanager
    async def pending(self, *, succeeds: bool, permits_effect: bool = False) -> AsyncIterator[None]:
        """For `async with`: submits, and the provider keeps each payment pending until the block ends."""
        steer, submit = await self._submit_steered(Course.PENDING, permits_effect)
        await asyncio.wait([submit], timeout=self._actor.patience)
        yield
        self._stage.board.faults.pop(self._actor.number, None)
        how = f"the pending payment {'succeeds' if succeeds else 'fails'}"
        self._stage.history.record(Struck(action=self._actor.number, how=how))
        steer.finish(succeeds)
        await submit

    async def _submit_steered(self, course: Course, permits_effect: bool) -> tuple[Steer, asyncio.Task[Performed]]:
        actor, effect = self._actor, self.subject.effects[0]
        if effect.kind not in PAYMENTS:
            raise Moot(f"Not tried: a {course} {effect.kind}. The fakes do that only to a new payment.")
        steer = self._stage.board.faults[actor.number] = Steer(effect.provider, course)
        # A service that polls may keep its caller waiting for the end, so the reply is not waited for.
        submit = asyncio.create_task(actor.perform("submit", permits_effect=permits_effect))
        await actor.wait_for(
            lambda: bool(steer.met) or (submit.done() and not submit.result().is_promising), actor.reach
        )
        if not steer.met:
            submit.cancel()
            raise Dispatch(actor, effect).never_sent()
        call, outcome = steer.met[0]
        if outcome.effects:
            await submit
            raise Moot(f"Not tried: a {course} payment, which the fake cannot make of {call.event.route}.")
        actor.note_fault(f"the provider answers that the payment is {course}")
        return steer, submit

    async def submit_and_refuse_connections(self) -> None:
        """Submits while nothing listens for the provider, so that the call never leaves."""
        await self._round.park(Need.LAST_FLOOR)
        actor, rig = self._actor, self._stage.rig
        async with AsyncExitStack() as refusing:
            await refusing.enter_async_context(rig.toxiproxy.down() if rig.toxiproxy else rig.listeners.down())
            answer = (await actor.perform("submit", limit=self._limit_without_provider)).reply.answer
            if answer is Answer.ACCEPTED:
                answer = await self._read_workers_answer() or answer
        if answer is Answer.ACCEPTED:  # a refused connection leaves no trace at the gate
            raise Moot(
                "Not tried: a refused connection, as the work was still queued when connections were taken again."
            )
        actor.note_fault()

    @contextmanager
    def outage(self, world: str = World.APPLIED, *, lists_too: bool = False) -> Iterator[None]:
        """For `with`: this action and its siblings get no reply to requests for their effect, or to lookups."""
        if lists_too:
            self._actor.require_apart("makes lookups fail")
        faults, number = self._stage.board.faults, self._actor.number
        applies = World(world) is World.APPLIED
        faults[number] = Outage(self.subject.effects[0].provider, applies=applies, fails_lookups=lists_too)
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

    async def list_unknowns(self, crowd: Sequence[ProviderTrouble]) -> Replied:
        """Performs `unknowns`. Its reply's `captured["items"]` are the siblings that the whole output names."""
        done = await self._actor.perform("unknowns")
        operation = self.subject.operation
        names = ["id", *operation.prepared, *operation.submit.capture]

        def is_named(values: dict[str, object]) -> bool:
            marks = (re.escape(as_text(values[name])) for name in names if name in values)
            return bool(re.search(rf"(?<![A-Za-z0-9])({'|'.join(marks)})(?![A-Za-z0-9])", done.response.body))

        done.reply.captured["items"] = [one._actor.item for one in crowd if is_named(one._actor.values)]
        return done.reply
