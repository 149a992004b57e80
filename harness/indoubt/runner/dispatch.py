"""A `submit` that is left running while the gate does something to its call."""

import asyncio
from collections.abc import Callable
from typing import Self

from indoubt.errors import Inconclusive
from indoubt.gate.switchboard import Call, Fault
from indoubt.history.events import OWN_ADDRESS, Expected
from indoubt.judge.story import is_like
from indoubt.runner.actor import Actor, Performed
from indoubt.runner.control import effects_before_last_call
from indoubt.vocabulary import Answer


class Dispatch:
    def __init__(self, actor: Actor, effect: Expected, label: str = "", spared: int = 0) -> None:
        self.actor = actor
        self._effect = effect
        self._label = label
        self._spared = spared  # so many effects of the kind go by before the fault
        self._task: asyncio.Task[Performed] | None = None

    @classmethod
    def aimed(cls, actor: Actor, at: Expected | None = None, *, last: bool = False) -> Self:
        """`at` picks among its effects. Where there are several of that kind, at the first call, or the `last`."""
        effect = at or actor.subject.effects[0]
        spared = effects_before_last_call(actor.stage.history, actor.subject.name, effect) if last else 0
        return cls(actor, effect, spared=spared)

    def selects(self, call: Call) -> bool:
        """Whether the call asks for the effect that the fault is aimed at."""
        effect = self._effect
        if (call.event.provider, call.reading.effect) != (effect.provider, effect.kind):
            return False
        if sum(is_like(made, effect) for made in self.actor.effects) < self._spared:
            return False
        recipient = str(self.actor.values["email"]).lower() if effect.recipient == OWN_ADDRESS else effect.recipient
        return recipient is None or set(recipient.split(", ")) <= set(call.reading.recipients)

    @property
    def _step(self) -> str:
        return "consume" if self.actor.subject.kind == "grants" else "submit"

    def start(self) -> None:
        self._task = asyncio.create_task(self.actor.perform(self._step, self._label, queue=False))

    async def start_into(self, fault: Fault, has_landed: Callable[[], bool]) -> None:
        """Returns once the fault has landed."""
        actor = self.actor
        actor.stage.board.faults[actor.number] = fault
        self.start()
        await actor.wait_for(lambda: has_landed() or self.failed, actor.reach)
        if not has_landed():
            await self.finish(0)
            raise self.never_sent()
        actor.note_fault()

    @property
    def answered(self) -> bool:
        return bool(self._task and self._task.done())

    @property
    def performed(self) -> Performed | None:
        return self._task.result() if self._task and self._task.done() and not self._task.cancelled() else None

    @property
    def failed(self) -> bool:
        """It has been answered in a way after which no call is to be expected."""
        return self.performed is not None and not self.performed.is_promising

    @property
    def was_accepted(self) -> bool:
        return self.performed is not None and self.performed.reply.answer is Answer.ACCEPTED

    @property
    def gave_up(self) -> bool:
        """It has been answered as only a service that has stopped waiting for its call would."""
        answer = self.performed.reply.answer if self.performed else Answer.SILENT
        return answer.in_doubt or answer is Answer.NOT_APPLIED

    async def wait(self, limit: float | None) -> None:
        assert self._task
        await asyncio.wait([self._task], timeout=limit)

    async def finish(self, limit: float) -> None:
        """Hangs up if there is still no reply after `limit`."""
        assert self._task
        await self.wait(limit)
        self._task.cancel()

    def never_sent(self) -> Inconclusive:
        return Inconclusive(
            f"The fault did not land: the service never asked for the {self._effect}.",
            f"reply to submit: {self.performed.reply.text}" if self.performed else "",
        )
