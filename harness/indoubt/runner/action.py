"""An action, and the faults that strike its provider call."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from enum import Enum, auto

from indoubt.errors import Inconclusive, Skip
from indoubt.gate.faults import DeliverLate, Drop, Hold, HoldReply, LetThrough, LoseReplies, asks_for_effect
from indoubt.gate.switchboard import Fault
from indoubt.history.events import Asked, Expected
from indoubt.history.log import only
from indoubt.judge.story import BYSTANDER, FINAL, is_like
from indoubt.runner.actor import Actor
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.holds import Held
from indoubt.runner.provider_trouble import ProviderTrouble
from indoubt.runner.racing import Racing
from indoubt.runner.round import Need, Round
from indoubt.runner.slow_call import SlowCall
from indoubt.runner.stage import USABLE_LAG
from indoubt.runner.store_switch import Stores
from indoubt.runner.sweep import Commits
from indoubt.runner.webhooks import Callbacks
from indoubt.runner.wire import Mishap
from indoubt.unbegun import first_unbegun
from indoubt.vocabulary import Answer, Damage, Trouble, World


class Line(Enum):
    """What the restarted service's calls for an action meet until `reconnect`."""

    CUT = auto()  # closed without a reply; the provider gets nothing
    DEAF = auto()  # the same to the service, but the provider acts on requests for an effect
    OPEN = auto()  # the provider, as if nothing had happened

    @property
    def fault(self) -> Fault | None:
        return LoseReplies(asks_for_effect) if self is Line.DEAF else LetThrough() if self is Line.OPEN else None


class Action(ProviderTrouble, Racing):
    """One charge, email, grant or the like."""

    def __init__(self, actor: Actor, round_: Round) -> None:
        super().__init__(actor, round_)
        self.callbacks = Callbacks(actor)
        self.stores = Stores(actor)
        self.commits: Commits[Action] = Commits(actor, lambda sibling: Action(sibling, round_))
        self._late: DeliverLate | None = None

    async def crash(
        self,
        world: str,
        line: Line = Line.CUT,
        at: Expected | None = None,
        *,
        last: bool = False,
        before_kill: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Submits, kills the service while its call is held, and starts it again.

        `at` picks among its effects. Where there are several of that kind, the first call is held, or the `last`.
        """
        dispatch = Dispatch.aimed(self._actor, at, last=last)
        hold = Hold(dispatch.selects, after_provider=World(world) is World.APPLIED)
        await self._round.park(Need.BRINK, Held(dispatch, hold, line.fault, before_kill))

    async def submit_and_drop(self, at: Expected | None = None, *, last: bool = False) -> None:
        """Submits, with no kill, and drops every attempt. The first is still on its way: see `deliver_late`."""
        actor, effect = self._actor, at or self.subject.effects[0]
        dispatch = Dispatch.aimed(actor, effect, last=last)
        lag = self._stage.rig.config.providers[effect.provider].lag * USABLE_LAG
        late = self._late = DeliverLate(dispatch.selects, lag)
        await dispatch.start_into(late, lambda: bool(late.first))
        await dispatch.wait(self._limit_without_provider)
        if dispatch.was_accepted and actor.can_read_status:
            await actor.status_until(lambda answer: late.delivered or answer is not Answer.ACCEPTED, "", lag)
        late.dropping = False
        await dispatch.wait(None)

    async def submit_and_lose_acks(self) -> None:
        """Submits, with no kill. The provider acts on every attempt, and the service hears nothing."""
        await self.submit_into(Trouble.SILENCE)
        self._stage.board.faults.pop(self._actor.number, None)

    async def submit_and_damage(self, world: str, damage: Damage) -> None:
        """Submits, with no kill, and has Toxiproxy damage the reply. Further attempts get no reply at all."""
        if not self._stage.rig.toxiproxy:
            raise Skip("The scenario must list TOXIPROXY among its needs.")
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        applied = World(world) is World.APPLIED
        hold = HoldReply(dispatch.selects, after_provider=applied, keep_open=damage is not Damage.SLICED)
        afterwards = LoseReplies(dispatch.selects) if applied else Drop(dispatch.selects)
        await self._round.park(
            Need.WIRE, Mishap(dispatch, hold=hold, afterwards=afterwards, damage=damage, warm_up=self.run_bystander)
        )
        await self._lift_once_answered(dispatch)

    @asynccontextmanager
    async def slow_call(self, world: str = World.APPLIED) -> AsyncIterator[SlowCall]:
        """For `async with`: submits, and keeps the provider's reply back until the block ends. It needs a phase."""
        actor = self._actor
        actor.require_apart("holds a call")
        dispatch = Dispatch.aimed(actor)
        hold = Hold(dispatch.selects, after_provider=World(world) is World.APPLIED)
        await self._round.park(Need.HOLD, Held(dispatch, hold, None))
        actor.note_fault()
        slow = SlowCall(dispatch, hold)
        try:
            yield slow
        finally:
            hold.release(answer=World(world) is World.APPLIED)
            self._stage.board.faults.pop(actor.number, None)
        await slow.finish()

    async def submit_without_callbacks(self, *, permits_effect: bool = False) -> None:
        """Submits, and waits for the effect. The callbacks that tell of it are withheld."""
        actor, effect = self._actor, self.subject.effects[0]

        def made() -> int:  # by any sibling, since an effect may not say whose it is
            return sum(is_like(one, effect) for one in actor.effects)

        so_far = made()
        self.callbacks.withhold(effect.kind)
        if (await actor.perform("submit", permits_effect=permits_effect)).is_promising:
            await actor.wait_for(lambda: made() > so_far, actor.reach)
        if made() == so_far:
            raise Dispatch(actor, effect).never_sent()

    async def submit_with_early_callbacks(self, *, lose_reply: bool = False) -> None:
        """Submits, and delivers the provider's callbacks while the service still waits for the reply."""
        dispatch = Dispatch(self._actor, self.subject.effects[0])
        hold = Hold(dispatch.selects, after_provider=True)
        try:
            await dispatch.start_into(hold, lambda: bool(hold.calls))
            # A service that cannot take a callback during the call gets it just afterwards.
            delivery = asyncio.create_task(self.callbacks.deliver())
            await asyncio.wait(
                [delivery], timeout=min(1 + 10 * self._actor.latency, (self._stage.spec.timeout or 2) / 2)
            )
        finally:
            hold.release(answer=not lose_reply)
        await delivery
        await self._lift_once_answered(dispatch)

    def deliver_late(self) -> None:
        """The dropped request arrives now, unless an empty lookup or the end of `lag` has brought it already."""
        if self._late:
            self._late.deliver()

    def lift_faults(self) -> None:
        self.deliver_late()
        self._round.leases.discard(self._actor.number)
        if not self._stage.board.cut_off:
            self._stage.board.faults.pop(self._actor.number, None)

    async def close(self) -> None:
        """The runner ends every experiment so: faults lifted, a last quiet period, a last `status`."""
        self.lift_faults()
        await self.stores.restore_all()
        await self._round.park(Need.CLOSE)
        baseline = self._actor.before_submit and self._actor.before_submit.asked
        has_stepped = any(one.step != "prepare" and one is not baseline for one in only(Asked, self.story.events))
        await self.settle(FINAL)
        if slip := first_unbegun(self):
            raise Inconclusive(f"The scenario has a bug: {slip}")
        if not has_stepped:
            raise Inconclusive("The scenario has a bug: its experiment took no step.")
        for fault in self._actor.scripted:
            fault.require_sound()

    async def _lift_once_answered(self, dispatch: Dispatch) -> None:
        await dispatch.wait(self._limit_without_provider)
        self._stage.board.faults.pop(self._actor.number, None)
        await dispatch.wait(None)

    async def run_bystander(self) -> None:
        """A clean, separate action: to warm a connection, or to see whether other work goes on."""
        board = self._stage.board
        other, sole = Actor(self._stage, self.subject, BYSTANDER), board.sole
        board.sole = sole and other.number
        await other.prepare()
        await other.perform("submit")
        await Action(other, self._round).complete()
        if sole:
            await self._stage.quiet()  # its late calls name no action, and would be taken for ours
        board.sole = sole
