"""What a scenario can do with its action."""

import asyncio
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any

from indoubt.config.load import read_step
from indoubt.errors import Skip
from indoubt.gate.faults import DeliverLate, Drop, Hold, HoldReply, LetThrough, LoseReplies, asks_for_effect
from indoubt.gate.switchboard import Fault
from indoubt.history.events import Acted, Expected, Happened, Replied, Turn
from indoubt.judge.story import FINAL, is_like
from indoubt.runner.actor import Actor
from indoubt.runner.control import effects_before_last_call
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.holds import Held
from indoubt.runner.round import Need, Round
from indoubt.runner.stage import USABLE_LAG
from indoubt.runner.webhooks import Callbacks
from indoubt.runner.wire import Mishap
from indoubt.scenario import Subject
from indoubt.steps.caller import HANG_UP, STEP_LIMIT, require_success
from indoubt.vocabulary import Answer, Damage, World


class Line(Enum):
    """What the restarted service's calls for an action meet until `reconnect`."""

    CUT = auto()  # closed without a reply; the provider gets nothing
    DEAF = auto()  # the same to the service, but the provider acts on requests for an effect
    OPEN = auto()  # the provider, as if nothing had happened


class Action:
    """One charge, email or the like. A `label` names a step for the scenario's check."""

    def __init__(self, actor: Actor, round_: Round) -> None:
        self._actor = actor
        self._round = round_
        self._stage = round_.stage
        self.callbacks = Callbacks(round_.stage.courier, actor.number)
        self._late: DeliverLate | None = None

    @property
    def subject(self) -> Subject:
        return self._actor.subject

    @property
    def values(self) -> Mapping[str, Any]:
        return self._actor.values

    @property
    def effects(self) -> list[Acted]:
        """Its entries in the ledger so far, of the kind that `status` speaks for."""
        return [effect for effect in self._actor.effects if is_like(effect, self.subject.effects[0])]

    def change(self, placeholder: str, value: Any = None) -> None:
        """Later steps send this value for it, or else a fresh one."""
        self._actor.change(placeholder, value)

    def sibling(self) -> "Action":
        """Fresh values for `perform`, in the same story. Its replies have an `item` number of their own."""
        return Action(self._actor.sibling(), self._round)

    async def take_the_floor(self) -> None:
        """No other experiment acts from now until this one ends, or waits for a quiet period or a restart."""
        await self._round.park(Need.FLOOR)

    async def perform(
        self,
        name: str,
        label: str = "",
        *,
        step: Mapping[str, Any] | None = None,
        required: bool = False,
        hang_up: bool = False,
        queue: bool = True,
        permits_effect: bool = False,
    ) -> Replied:
        """Any step of the subject by its key, or a `step` of the scenario's own, written as in a config.

        One that is `required` must succeed and yield its captures. Without `queue` it goes at once, however busy.
        """
        own = None if step is None else read_step(step, name)
        limit = HANG_UP if hang_up else STEP_LIMIT
        done = await self._actor.perform(name, label, step=own, permits_effect=permits_effect, queue=queue, limit=limit)
        if required:
            key = name if own else f"{self.subject.kind}.{self.subject.name}.{name}"
            require_success(key, own or self.subject.table.steps[name], done.asked.request, done.response)
        return done.reply

    async def advance_clock(self, seconds: float) -> None:
        """The service's clock and the providers' together. It moves for every action, so run `alone`."""
        if not (clock := self._stage.spec.clock):
            raise Skip("It needs `service.clock`.")
        self._actor.change("seconds", seconds)
        done = await self._actor.perform("clock", step=clock)
        require_success("service.clock", clock, done.asked.request, done.response)
        for provider in self._stage.board.providers.values():
            provider.clock.advance(seconds)

    async def submit(self, label: str = "", *, permits_effect: bool = False) -> Replied:
        """With `permits_effect`, one more effect is not a duplicate."""
        return await self._step("submit", label, permits_effect)

    async def retry(self, label: str = "") -> Replied:
        return await self._step("retry", label)

    async def resolve(self, resolution: str, *, permits_effect: bool = False) -> Replied:
        return await self._step(f"resolve.{resolution}", "", permits_effect)

    async def status(self, label: str = "", *, until: Callable[[Answer], bool] = lambda _: True) -> Replied:
        """With `until`, it is read again for as long as the service may still be working."""
        return await self._actor.status_until(until, label)

    async def settle(self, label: str = "") -> None:
        """Waits for as long as `status` says `accepted` and the service makes progress."""
        if self._actor.can_read_status:
            await self._actor.status_until(lambda answer: answer is not Answer.ACCEPTED, label)

    async def complete(self) -> None:
        """Waits until a submit that met no fault has had its effect and the service knows it."""
        actor, last = self._actor, self._actor.last_submit
        if not (last and last.is_promising):
            return
        answer = last.reply.answer
        if answer is not Answer.APPLIED and actor.can_read_status:
            answer = (await actor.status_until(lambda answer: answer.decided, "")).answer
        if answer is not Answer.NOT_APPLIED:
            await actor.wait_for(lambda: bool(self.effects))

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
                self._stage.history.record(Happened(action=actor.number, what=Turn.FAULTED))
        finally:
            hold.release(answer=True)
            del self._stage.board.faults[actor.number]
        for dispatch in dispatches:
            await dispatch.wait(None)
        actor.last_submit = next((one.performed for one in dispatches if not one.failed), None)

    async def crash(self, world: str, line: Line = Line.CUT, at: Expected | None = None, *, last: bool = False) -> None:
        """Submits, kills the service while its call is held, and starts it again.

        `at` picks among its effects. Where there are several of that kind, the first call is held, or the `last`.
        """
        effect = at or self.subject.effects[0]
        spared = effects_before_last_call(self._stage.history, self.subject.name, effect) if last else 0
        dispatch = Dispatch(self._actor, effect, spared=spared)
        hold = Hold(dispatch.selects, after_provider=World(world) is World.APPLIED)
        afterwards: dict[Line, Fault] = {
            Line.DEAF: LoseReplies(asks_for_effect),
            Line.OPEN: LetThrough(),
        }
        await self._round.park(Need.BRINK, Held(dispatch, hold, afterwards.get(line)))

    async def submit_and_drop(self) -> None:
        """Submits, with no kill, and drops every attempt. The first is still on its way: see `deliver_late`."""
        actor, effect = self._actor, self.subject.effects[0]
        dispatch = Dispatch(actor, effect)
        lag = self._stage.rig.config.providers[effect.provider].lag * USABLE_LAG
        late = self._late = DeliverLate(dispatch.selects, lag)
        await dispatch.start_into(late, lambda: bool(late.first))
        await dispatch.wait(self._limit_without_provider)
        if dispatch.performed and dispatch.performed.reply.answer is Answer.ACCEPTED and actor.can_read_status:
            await actor.status_until(lambda answer: late.delivered or answer is not Answer.ACCEPTED, "", lag)
        late.dropping = False
        await dispatch.wait(None)

    async def submit_and_lose_acks(self) -> None:
        """Submits, with no kill. The provider acts on every attempt, and the service hears nothing."""
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        await dispatch.start_into(LoseReplies(dispatch.selects), lambda: bool(self.effects))
        await self._lift_once_answered(dispatch)

    async def submit_and_damage(self, world: str, damage: Damage) -> None:
        """Submits, with no kill, and has Toxiproxy damage the reply. Further attempts get no reply at all."""
        if not self._stage.rig.toxiproxy:
            raise Skip("The scenario must list TOXIPROXY among its needs.")
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        applied = World(world) is World.APPLIED
        hold = HoldReply(dispatch.selects, after_provider=applied, keep_open=damage is not Damage.SLICED)
        afterwards = LoseReplies(dispatch.selects) if applied else Drop(dispatch.selects)
        await self._round.park(
            Need.WIRE, Mishap(dispatch, hold=hold, afterwards=afterwards, damage=damage, warm_up=self._warm_up)
        )
        await self._lift_once_answered(dispatch)

    async def submit_with_early_callbacks(self) -> None:
        """Submits, and delivers the provider's callbacks while the service still waits for the reply."""
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        hold = Hold(dispatch.selects, after_provider=True)
        try:
            await dispatch.start_into(hold, lambda: bool(hold.calls))
            # A service that cannot take a callback during the call gets it just afterwards.
            delivery = asyncio.create_task(self.callbacks.deliver())
            await asyncio.wait([delivery], timeout=min(1.0, (self._stage.spec.timeout or 2) / 2))
        finally:
            hold.release(answer=True)
        await delivery
        await self._lift_once_answered(dispatch)

    def deliver_late(self) -> None:
        """The dropped request arrives now, unless an empty lookup or the end of `lag` has brought it already."""
        if self._late:
            self._late.deliver()

    async def quiet(self) -> None:
        """Leaves the service alone for as long as it may wait before acting by itself."""
        await self._round.park(Need.QUIET)

    async def restart(self) -> None:
        """Kills the service and starts it on the same data. After a `crash`, the provider stays cut off."""
        await self._round.park(Need.RESTART)
        if self._actor.number not in self._round.leases:
            await self.reconnect()

    async def reconnect(self) -> None:
        """Brings the provider back."""
        self._round.leases.discard(self._actor.number)
        await self._round.park(Need.ONLINE)

    def lift_faults(self) -> None:
        self.deliver_late()
        self._round.leases.discard(self._actor.number)
        if not self._stage.board.cut_off:
            self._stage.board.faults.pop(self._actor.number, None)

    async def close(self) -> None:
        """The runner ends every experiment so: faults lifted, a last quiet period, a last `status`."""
        self.lift_faults()
        await self._round.park(Need.CLOSE)
        await self.settle(FINAL)

    @property
    def _limit_without_provider(self) -> float:
        """A service may keep a caller waiting for as long as the provider is away."""
        return max(self._actor.reach, 3 * (self._stage.spec.timeout or 0))

    async def _step(self, key: str, label: str, permits_effect: bool = False) -> Replied:
        limit = self._limit_without_provider if self._stage.board.cut_off else STEP_LIMIT
        return (await self._actor.perform(key, label, permits_effect=permits_effect, limit=limit)).reply

    async def _lift_once_answered(self, dispatch: Dispatch) -> None:
        await dispatch.wait(self._limit_without_provider)
        self._stage.board.faults.pop(self._actor.number, None)
        await dispatch.wait(None)

    async def _warm_up(self) -> None:
        """A clean action that nobody judges, so that a client which keeps connections has one to reuse."""
        board = self._stage.board
        other, sole = Actor(self._stage, self.subject, "warm-up"), board.sole
        board.sole = sole and other.number
        await other.prepare()
        await other.perform("submit")
        await Action(other, self._round).complete()
        if sole:
            await self._stage.quiet()  # its late calls name no action, and would be taken for ours
        board.sole = sole
