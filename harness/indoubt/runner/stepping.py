"""The plain things that a scenario can do with its action: its steps, and waiting."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Self

from indoubt.config.load import read_step
from indoubt.errors import Skip
from indoubt.history.events import TIME_PASSES, Acted, Replied, Struck
from indoubt.judge.story import Story, is_like, is_of
from indoubt.runner.acting import Acting
from indoubt.runner.actor import Actor
from indoubt.runner.round import Need, Round
from indoubt.scenario import Subject
from indoubt.steps.caller import HANG_UP, STEP_LIMIT, require_success
from indoubt.vocabulary import Answer

_UNITS = {"day": 86400, "hour": 3600, "minute": 60}


def time_passes(seconds: float) -> str:
    """How the history tells of a moved clock. Under two days it counts hours, as people do."""
    counts, left = {}, round(seconds, 3)
    for unit, length in _UNITS.items():
        if unit != "day" or seconds >= 2 * length:
            counts[unit], left = divmod(left, length)
    counts["second"] = left
    words = [f"{count:g} {unit}{'s' * (count != 1)}" for unit, count in counts.items() if count]
    return f"{TIME_PASSES}: {' '.join(words) or '0 seconds'}"


class Stepping(Acting):
    """A `label` names a step for the scenario's check."""

    def __init__(self, actor: Actor, round_: Round) -> None:
        self._actor = actor
        self._round = round_
        self._stage = round_.stage

    @property
    def subject(self) -> Subject:
        return self._actor.subject

    @property
    def values(self) -> Mapping[str, Any]:
        return self._actor.values

    @property
    def effects(self) -> list[Acted]:
        """Its entries in the ledger so far, of the kind that `status` speaks for."""
        alike = [effect for effect in self._actor.effects if is_like(effect, self.subject.effects[0])]
        return [effect for effect in alike if is_of(effect, self.values)] if self._actor.item else alike

    async def prepare(self) -> None:
        """For a sibling; the runner prepares the action itself. No sibling's call counts until the next `submit`."""
        await self._actor.prepare()

    @property
    def story(self) -> Story:
        """So far, for a script that goes on according to what its check would say."""
        return Story(self._stage.history, self._actor.number)

    def change(self, placeholder: str, value: Any = None) -> None:
        """Later steps send this value for it, or else a fresh one."""
        self._actor.change(placeholder, value)

    def sibling(self) -> Self:
        """Fresh values for `perform`, in the same story. Its replies have an `item` number of their own."""
        return type(self)(self._actor.sibling(), self._round)

    @asynccontextmanager
    async def second_instance(self) -> AsyncIterator[Self]:
        """For `async with`: runs another instance on the same data, and gives this action with its steps sent there."""
        if self._stage.spec.instances < 2:
            raise Skip("It needs `service.instances = 2`.")
        self._actor.require_apart("starts a second instance")
        async with self._stage.second_instance.use() as caller:
            self._stage.board.stir()
            yield type(self)(self._actor.through(caller), self._round)

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """For `async with`: every process of the first instance is stopped, for all experiments of the phase."""
        if not self._stage.spec.start:
            raise Skip("It needs `service.start`.")
        self._actor.require_apart("pauses the service")
        async with self._stage.pause.use():
            self._actor.note_fault("the first instance is paused")
            yield
        self._stage.history.record(Struck(action=self._actor.number, how="the first instance goes on"))

    async def recover(self, label: str = "") -> None:
        """Runs `service.recover`, if there is one, as a step of this action."""
        if step := self._stage.spec.recover:
            await self._actor.perform("recover", label, step=step, queue=False)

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
        """The service's clock and the providers' together. Actions that want the same time share one move."""
        stage = self._stage
        if not (clock := stage.spec.clock):
            raise Skip("It needs `service.clock`.")
        self._actor.require_apart("moves the clock")
        until = stage.clock_moved + seconds
        await self._round.park(Need.CLOCK, until=until)
        async with stage.moving_clock:
            if (left := until - stage.clock_moved) > 0:
                self._actor.change("seconds", int(left) if left == int(left) else left)
                done = await self._actor.perform("clock", step=clock)
                require_success("service.clock", clock, done.asked.request, done.response)
                stage.advance_providers(left)
                stage.clock_moved = until
        stage.history.record(Struck(action=self._actor.number, how=time_passes(seconds)))

    async def submit(self, label: str = "", *, permits_effect: bool = False) -> Replied:
        """With `permits_effect`, one more effect is not a duplicate."""
        return await self._step("submit", label, permits_effect)

    async def retry(self, label: str = "") -> Replied:
        return await self._step("retry", label)

    async def insist(self, reply: Replied) -> None:
        """Retries after a quiet period if a circuit breaker, or a lease that is still running, may have said that."""
        if reply.answer in (Answer.SILENT, Answer.KEY_CONFLICT):
            await self.quiet()
            await self.retry(reply.label)

    async def resolve(self, resolution: str, *, permits_effect: bool = False) -> Replied:
        return await self._step(f"resolve.{resolution}", "", permits_effect)

    async def status(self, label: str = "", *, until: Callable[[Answer], bool] = lambda _: True) -> Replied:
        """With `until`, it is read again for as long as the service may still be working."""
        return await self._actor.status_until(until, label)

    async def status_if_any(self, label: str = "") -> Replied | None:
        """None where there is no such step, or it needs a value that `submit` did not return."""
        return await self.status(label) if self._actor.can_read_status else None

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

    @property
    def _limit_without_provider(self) -> float:
        """A service may keep a caller waiting for as long as the provider is away."""
        return max(self._actor.reach, 3 * (self._stage.spec.timeout or 0))

    async def _step(self, key: str, label: str, permits_effect: bool = False) -> Replied:
        board = self._stage.board
        limit = self._limit_without_provider if board.cut_off or self._actor.number in board.faults else STEP_LIMIT
        return (await self._actor.perform(key, label, permits_effect=permits_effect, limit=limit)).reply
