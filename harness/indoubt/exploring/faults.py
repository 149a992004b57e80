"""The faults of a schedule. Each strikes an action's `submit`, or its `retry` once it has been submitted."""

from collections.abc import Callable

from indoubt.errors import Inconclusive
from indoubt.gate.faults import DeliverLate, Hold, Selector
from indoubt.gate.switchboard import Fault
from indoubt.gate.troubles import Troubled
from indoubt.history.events import Noted, Struck
from indoubt.runner.action import Action, Line
from indoubt.runner.dispatch import Dispatch
from indoubt.runner.holds import Held
from indoubt.runner.resend import Resend
from indoubt.runner.round import Need
from indoubt.runner.second_kill import HoldRecovery
from indoubt.runner.stage import USABLE_LAG
from indoubt.vocabulary import Trouble, World

MISSED = "A fault did not land"
_SHARE_OF_LAG = 0.6  # short of USABLE_LAG, since a large round delays timers


class LateOrNever(DeliverLate):
    """A request that a busy machine has kept past `lag` is lost, as the provider promises."""

    def __init__(self, selects: Selector, lag: float, sent_after: float | None) -> None:
        super().__init__(selects, lag * _SHARE_OF_LAG)
        self._promise, self._sent_after = lag, sent_after

    def deliver(self) -> None:
        if self.first:
            sent = self._sent_after or self.first.event.at - (1 - USABLE_LAG) * self._promise
            if self.first.board.history.now() < sent + self._promise:
                super().deliver()


class Faults(Action):
    """A fault that does not land is noted, and the schedule goes on: what the service does wrong is still wrong."""

    submitted = False

    async def strike_with(self, trouble: Trouble, world: World) -> None:
        if trouble is Trouble.BLIND:
            self._actor.require_apart("makes lookups fail")
        dispatch = self._dispatch()
        fault = Troubled(dispatch.selects, trouble, applies=world is World.APPLIED)
        if await self._lands(dispatch, fault, lambda: bool(fault.first)):
            self._tell(f"{trouble}; {world}")
            await self._see_out(dispatch)
        await dispatch.wait(None)

    async def strike_late(self) -> LateOrNever | None:
        actor, dispatch = self._actor, self._dispatch()
        lag = self.subject.config.providers[self.subject.effects[0].provider].lag
        late = LateOrNever(dispatch.selects, lag, None if self.subject.is_queued else self._stage.history.now())
        if landed := await self._lands(dispatch, late, lambda: bool(late.first)):
            self._late = late
            await dispatch.wait(self._limit_without_provider)
            if dispatch.was_accepted:
                await self._read_workers_answer(min(lag / 2, actor.patience))
            late.dropping = False
        await dispatch.wait(None)
        return late if landed else None

    async def strike_dead(self, world: World, line: Line, recovery: World | None = None) -> None:
        """Raises Crowded, for the runner to begin the schedule again, if the hold found no room among others."""
        dispatch = self._dispatch()
        hold = Hold(dispatch.selects, after_provider=world is World.APPLIED)
        second = HoldRecovery(dispatch.selects, after_provider=recovery is World.APPLIED) if recovery else None
        try:
            await self._round.park(Need.BRINK, Held(dispatch, hold, second or line.fault))
        except Inconclusive:
            if self._round.broken or hold.calls or not isinstance(dispatch, Resend):
                raise
            self.note_miss("the retry made no call")
            return
        if isinstance(dispatch, Resend):
            self._tell(f"killed with the retry's call held; {world}")
        if second and second.has_landed:
            self._tell(f"killed again, with the recovery's call held; {recovery}")
        elif second:
            self.note_miss("no call of the service's own recovery was held at a second kill")

    def note_miss(self, why: str) -> None:
        self._stage.history.record(Noted(action=self._actor.number, text=f"{MISSED}: {why}."))

    def _dispatch(self) -> Dispatch:
        kind, self.submitted = Resend if self.submitted else Dispatch, True
        return kind(self._actor, self.subject.effects[0])

    async def _lands(self, dispatch: Dispatch, fault: Fault, has_landed: Callable[[], bool]) -> bool:
        actor = self._actor
        if not isinstance(dispatch, Resend):
            async with self._stage.turn():
                await dispatch.start_into(fault, has_landed)
            return True
        async with self._stage.turn():
            self._stage.board.faults[actor.number] = fault
            dispatch.start()
            await actor.wait_for(lambda: has_landed() or dispatch.failed, actor.patience)
        if has_landed():
            actor.note_fault()
        else:
            self.lift_faults()
            self.note_miss("the retry made no call")
        return has_landed()

    def _tell(self, how: str) -> None:
        self._stage.history.record(Struck(action=self._actor.number, how=how))
