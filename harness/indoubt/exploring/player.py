"""The steps of a schedule. Any order of them is fair to a correct service: a step that would not be is passed over."""

from typing import Self

from indoubt.errors import Skip
from indoubt.exploring.faults import Faults
from indoubt.exploring.means import NEEDS, material_fields, window_of
from indoubt.exploring.schedule import Order, Schedule
from indoubt.gate.faults import Drop, asks_for_effect
from indoubt.history.events import Ended, Struck
from indoubt.judge.story import FINAL
from indoubt.runner.acting import Acting
from indoubt.runner.action import Action, Line
from indoubt.runner.actor import Actor
from indoubt.runner.round import Need
from indoubt.scenario import unmet
from indoubt.vocabulary import RETRY_ONLINE, Answer, Resolution, Trouble, World

COMPANION = "companion"  # the scenario of a schedule's further actions; their case is the first one's number


class Player(Acting):
    """For `async with Player(action) as player:`. A `send` is the `submit`, and from then on a `retry`."""

    # Labels, for checks.
    CHANGED = "with a changed payload"
    AGED = "when its key has expired"

    def __init__(self, action: Action, cast: list[Player] | None = None) -> None:
        self._actor, self._round = action._actor, action._round
        self._stage = self._actor.stage
        self._action = Faults(self._actor, self._round)
        self._is_prepared = cast is None  # the runner prepares the first action
        self._cast = cast or []
        self._cast.append(self)
        self._is_aged = False
        self._is_replaced = False  # the service took a changed payload, so the first one is no retry any more

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        is_whole = False
        try:
            if not error:
                await self._finish()
                is_whole = True
        finally:
            for player in self._cast[1:]:
                player._action.lift_faults()
                self._stage.history.record(Ended(action=player._actor.number, how="whole" if is_whole else "abandoned"))

    def another(self) -> Player:
        """A separate action of the same operation, which is judged too."""
        actor = self._actor
        if not self._stage.history.controls[actor.subject.name].tied:
            raise Skip("It needs provider calls that name their action, to tell several actions apart.")
        began = self._cast[0]._action.story.began
        other = Actor(self._stage, actor.subject, COMPANION, began.experiment, str(began.action), began.alone)
        other.in_phase, other.unbegun = actor.in_phase, actor.unbegun
        return Player(Action(other, self._round), self._cast)

    async def send(self) -> None:
        """With no new fault."""
        action = self._action
        if not await self._may_send(anew=False):
            return
        if action.submitted:
            await self._retry()
        else:
            action.submitted = True
            await action.submit()
            await self._settle()
        await self._look()

    async def send_into(self, trouble: Trouble, world: World) -> None:
        """Every attempt meets the trouble, until `reconnect` or the next fault."""
        if trouble is not Trouble.SILENCE and not self._action.subject.speaks_http(self._action.subject.effects[0]):
            raise Skip(f"It needs a provider that speaks HTTP, for {trouble}.")
        if await self._may_send():
            await self._action.strike_with(trouble, world)
            await self._look()

    async def send_and_kill(self, world: World, line: Line) -> None:
        """The service is killed with the call held, and restarted. The `line` lasts until `reconnect`."""
        self._require("send_and_kill")
        await self._send_and_kill(world, line)

    async def send_and_kill_twice(self, world: World, recovery: World) -> None:
        """The second kill comes while the restarted service makes the call again by itself."""
        self._require("send_and_kill_twice")
        await self._send_and_kill(world, Line.CUT, recovery)

    async def send_late(self) -> None:
        """Every attempt is dropped and a retry follows at once. Then the dropped request arrives, within `lag`."""
        self._require("send_late")
        if await self._may_send() and (late := await self._action.strike_late()):
            await self._action.retry()
            await self._settle()
            self._action.lift_faults()
            if not late.delivered:
                self._action.note_miss("`lag` ran out before the late request could be delivered")
            await self._look()

    async def send_changed(self, field: str) -> None:
        """The same key with another value. Unless the service refuses that, nothing more is sent for the action."""
        self._require("send_changed")
        if not (self._action.submitted and await self._may_send(anew=False)):
            return
        subject = self._action.subject
        if field not in material_fields(subject, self._action.story.control.carried):
            raise Skip(f"`send_changed` needs {{{field}}} to be sent by `submit` alone, and carried by the effect.")
        original = self._actor.values[field]
        self._actor.change(str(field))
        done = await self._actor.perform("submit", self.CHANGED, limit=self._action._limit_without_provider)
        # Only the reply tells whether one more effect is due.
        self._is_replaced = done.reply.answer not in (Answer.KEY_CONFLICT, Answer.REFUSED_UNKNOWN)
        done.asked.permits_effect = self._is_replaced
        self._actor.change(str(field), original)
        await self._look()

    async def resolve(self) -> None:
        """If the action is in doubt, an operator gives it the verdict that the ledger shows."""
        self._require("resolve")
        if self._is_replaced or not (await self._look()).in_doubt:
            return
        self._block()  # so that the verdict is still true when it arrives
        verdict = Resolution.APPLIED if self._action.effects else Resolution.NOT_APPLIED
        if verdict in self._action.subject.operation.resolve:
            await self._action.resolve(verdict)
            await self._action.quiet()
            await self._look()
        self._unblock()

    async def withhold_callbacks(self) -> None:
        """Until `deliver_callbacks`, or the end of the schedule."""
        self._require("withhold_callbacks")
        self._action.callbacks.withhold()

    async def deliver_callbacks(self, order: str) -> None:
        """All that the provider has made so far, whether or not they came before."""
        self._require("deliver_callbacks")
        if not self._is_aged:  # no provider sends an event again for ever
            copies = 2 if Order(order) is Order.TWICE_AT_ONCE else 1
            await self._action.callbacks.deliver(reverse=Order(order) is Order.REVERSED, copies=copies)
            await self._look()

    async def reconnect(self) -> None:
        """Lifts every fault of the schedule."""
        for player in self._cast:
            player._action.lift_faults()
        await self._round.park(Need.ONLINE)

    async def quiet(self) -> None:
        await self._action.quiet()
        await self._look_at_all()

    async def restart(self) -> None:
        self._require("restart")
        await self._round.park(Need.RESTART)
        self._stage.history.record(Struck(action=self._actor.number, how="the service was killed and restarted"))
        await self._stay_cut_off_only_by_lease()
        await self._look_at_all()

    async def expire_keys(self) -> None:
        """The provider's window passes: by the `clock` step, or while a service told of a short window is down."""
        self._require("expire_keys")
        if self._stage.short_window:
            await self.restart()
            return
        await self.reconnect()
        seconds = (window_of(self._action.subject) or 0) + 1
        # First its turn, since the provider's return for another schedule would lift the block.
        await self._round.park(Need.CLOCK, until=self._stage.clock_moved + seconds)
        for player in self._cast:
            player._is_aged = True
            player._block()  # an SDK that is between two attempts knows nothing of the clock
        await self._action.advance_clock(seconds)
        await self._action.quiet()
        for player in self._cast:
            if player._action.submitted:
                await player._look(self.AGED)
                await player._action.let_attempts_end()
            player._unblock()

    async def _send_and_kill(self, world: World, line: Line, recovery: World | None = None) -> None:
        if await self._may_send():
            await self._action.strike_dead(world, line, recovery)
            await self._stay_cut_off_only_by_lease()
            await self._look_at_all()

    async def _may_send(self, *, anew: bool = True) -> bool:
        """`anew`: with the earlier faults lifted, to make room for another."""
        action = self._action
        if action.submitted and (self._is_replaced or not action.subject.can_be_retried):
            return False
        # What it knows to be done, a service may purge once it is old.
        if action.submitted and self._is_aged and not (await self._look()).undecided:
            return False
        if anew or not action.submitted:
            await self.reconnect()
        if not self._is_prepared:
            self._is_prepared = True
            await action.prepare()
            if action.subject.prepare_lingers:
                await action.quiet()
            await self._actor.read_baseline()
        return True

    async def _retry(self) -> None:
        board = self._stage.board
        if board.cut_off or self._actor.number in board.faults:
            await self._action.retry()
            return
        await self._action.insist(await self._action.retry(RETRY_ONLINE))
        await self._settle()

    async def _settle(self) -> None:
        if self._actor.number not in self._stage.courier.withheld:  # or it may rightly be waiting for one
            await self._action.settle()

    async def _look(self, label: str = "") -> Answer:
        """Every answer along the way must be true, and a later step could hide a false one."""
        if not (self._action.submitted and self._actor.can_read_status):
            return Answer.SILENT
        return (await self._action.status(label)).answer

    async def _look_at_all(self) -> None:
        for player in self._cast:
            await player._look()

    async def _stay_cut_off_only_by_lease(self) -> None:
        if not any(player._actor.number in self._round.leases for player in self._cast):
            await self._round.park(Need.ONLINE)

    async def _finish(self) -> None:
        await self.reconnect()
        withheld = self._stage.courier.withheld
        for player in (player for player in self._cast if player._actor.number in withheld):
            withheld.discard(player._actor.number)
            await player.deliver_callbacks(Order.IN_ORDER)
        if others := [player for player in self._cast[1:] if player._action.submitted]:
            await self._round.park(Need.CLOSE)
            for player in others:
                await player._action.settle(FINAL)

    def _block(self) -> None:
        self._stage.board.faults[self._actor.number] = Drop(asks_for_effect)

    def _unblock(self) -> None:
        self._stage.board.faults.pop(self._actor.number, None)

    def _require(self, step: str) -> None:
        if lacking := unmet(NEEDS[step], self._action.subject):
            raise Skip(f"`{step}` needs {lacking}.")


async def play(schedule: Schedule, action: Action) -> None:
    async with Player(action) as first:
        players = {1: first}
        for step in schedule.steps:
            if step.action not in players:
                players[step.action] = first.another()
            await getattr(players[step.action], step.do)(*step.arguments)
