"""One action's values, and the performing and recording of its steps."""

import contextlib
import copy
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from indoubt.config.model import Operation
from indoubt.config.placeholders import Unfilled, as_text
from indoubt.config.steps import Step
from indoubt.errors import Inconclusive, Skip, Unanswerable
from indoubt.gate.scripted import Scripted
from indoubt.history.events import Acted, Asked, Began, Happened, Replied, Struck, Turn
from indoubt.history.log import History, only
from indoubt.runner.stage import Stage
from indoubt.scenario import Subject
from indoubt.steps.answers import classify
from indoubt.steps.caller import STEP_LIMIT, Caller, require_success
from indoubt.steps.response import Response
from indoubt.vocabulary import Answer
from indoubt.waiting import poll

_PATIENCE_WITHOUT_QUIET = 5.0
_CLAIM_NOTHING = ("prepare", "issue", "reserve", "balance", "clock", "unknowns", "recover")


class Performed(NamedTuple):
    asked: Asked
    reply: Replied
    response: Response

    @property
    def is_promising(self) -> bool:
        """Whether the effect may be done or on its way."""
        answer = self.reply.answer
        if answer is Answer.UNMATCHED:
            return self.response.succeeded
        return answer in (Answer.APPLIED, Answer.ACCEPTED, Answer.UNKNOWN)


class Actor:
    def __init__(
        self, stage: Stage, subject: Subject, scenario: str, experiment: str = "", case: str = "", alone: bool = True
    ) -> None:
        self.stage = stage
        self.subject = subject
        self.table = subject.table
        self.item = 0
        self.caller = stage.caller
        self._alone = alone
        self.in_phase = False
        self.unbegun: Counter[str] = Counter()
        self.scripted: list[Scripted] = []
        self._items = itertools.count(1)
        self.number = next(stage.rig.action_numbers)
        self.values = stage.rig.mint.fresh()
        self.last_submit: Performed | None = None
        self.before_submit: Performed | None = None
        self._changed: dict[str, Any] = {}
        control = stage.history.controls.get(subject.name)
        self.latency = control.latency if control else 0.0
        self.needs_recover = bool(control and control.needs_recover)
        stage.rig.ties.give(self.number, self.values)
        stage.history.record(
            Began(
                action=self.number,
                operation=subject.name,
                scenario=scenario,
                experiment=experiment,
                case=case,
                alone=alone,
                values=dict(self.values),
            )
        )

    def sibling(self) -> Actor:
        """Fresh values under the same action."""
        sibling = copy.copy(self)
        sibling.item, sibling.values = next(self._items), self.stage.rig.mint.fresh()
        sibling._changed = dict(sibling.values)  # so that the history says whose values they are
        self.stage.rig.ties.give(self.number, sibling.values)
        return sibling

    def through(self, caller: Caller) -> Actor:
        """The same action, with the same values, at another instance."""
        other = copy.copy(self)
        other.caller = caller
        return other

    def require_alone(self, deed: str) -> None:
        if not self._alone:
            raise Unanswerable(f"An experiment that {deed} must be declared with `alone=True`.")

    def require_apart(self, deed: str) -> None:
        if not (self._alone or self.in_phase):
            raise Unanswerable(f"An experiment that {deed} must be declared with a `phase` or with `alone=True`.")

    def note_fault(self, how: str = "") -> None:
        """Its fault has landed."""
        self.stage.history.record(Happened(action=self.number, what=Turn.FAULTED))
        if how:
            self.stage.history.record(Struck(action=self.number, how=how))

    @property
    def operation(self) -> Operation:
        return self.subject.operation

    @property
    def patience(self) -> float:
        """How long work may show no progress before it counts as stalled: several of its timers in a row."""
        base = _PATIENCE_WITHOUT_QUIET if self.stage.spec.quiet is None else 3 * self.stage.watch + 1
        return base + 2 * self.latency

    @property
    def reach(self) -> float:
        """How long a submitted action may take to reach the gate."""
        return max(10.0, self.patience)

    @property
    def effects(self) -> list[Acted]:
        return [effect for effect in only(Acted, self.stage.history.of_action(self.number)) if not effect.preparing]

    @property
    def can_read_status(self) -> bool:
        status = self.table.steps.get("status")
        return bool(status and self.table.answers and not self._lacks(status))

    @property
    def needs_submits_reply(self) -> bool:
        steps = self.table.steps
        return "submit" in steps and any(self._lacks(step) & set(steps["submit"].capture) for step in steps.values())

    def change(self, name: str, value: Any = None) -> None:
        if value is None:  # only a minted value is unique enough to tie calls by
            value = self.stage.rig.mint.another(name, self.values.get(name))
            self.stage.rig.ties.give(self.number, {name: value})
        self._changed[name] = self.values[name] = value

    async def prepare(self) -> None:
        self.stage.board.preparing.add(self.number)
        for step in getattr(self.table, "prepare", ()):
            done = await self._perform("prepare", step)
            require_success(f"operations.{self.subject.name}.prepare", step, done.asked.request, done.response)
        self.stage.history.record(Happened(action=self.number, what=Turn.PREPARED))
        if self.subject.prepare_lingers:  # the quiet period that waits for its effects must count from now
            self.stage.board.stir()

    async def read_baseline(self) -> None:
        """A later `status` that reads the same means that the service has no record."""
        if self.can_read_status:
            self.before_submit = await self.perform("status", "before submit")

    async def perform(
        self,
        key: str,
        label: str = "",
        *,
        step: Step | None = None,
        permits_effect: bool = False,
        queue: bool = True,
        limit: float = STEP_LIMIT,
    ) -> Performed:
        """`step` stands in for the config's. A `limit` of HANG_UP leaves without reading the reply."""
        step = step or self.table.steps.get(key) or (self.table.steps.get("submit") if key == "retry" else None)
        if step is None:
            raise Skip(f"It needs a `{key}` step.")
        board = self.stage.board
        only_reads = key in ("status", "unknowns") or (key == "balance" and isinstance(self.table, Operation))
        if not only_reads:
            board.preparing.discard(self.number)
            board.stir()
        done = await self._perform(key, step, label, permits_effect, queue, limit)
        if not only_reads and not board.cut_off:
            board.stir()
        if key in ("submit", "retry"):
            self.last_submit = done
        return done

    async def status_until(self, settled: Callable[[Answer], bool], label: str, limit: float | None = None) -> Replied:
        """Reads `status` until it is `settled` or has stalled. Only the first and last readings are recorded."""
        reply = (await self.perform("status", label)).reply
        if settled(reply.answer):
            return reply

        async def is_settled() -> bool:
            assert self.operation.status
            return settled(self._classify("status", await self._send(self.operation.status, None)))

        await self.wait_for(is_settled, limit, pause=0.02)
        return (await self.perform("status", label)).reply

    async def wait_for(
        self, condition: Callable[[], bool | Awaitable[bool]], limit: float | None = None, pause: float = 0.005
    ) -> None:
        """With no `limit`, for as long as the service makes progress."""
        began = time.monotonic()

        async def is_over() -> bool:
            if await poll(condition, 0):
                return True
            self.nudge()
            return limit is None and self.stage.time_left(began, self.patience, began) <= 0

        await poll(is_over, float("inf") if limit is None else limit, pause)

    def nudge(self) -> None:
        """Some services send nothing until their scheduled job runs."""
        if self.needs_recover:
            self.stage.nudge()

    async def _perform(
        self,
        key: str,
        step: Step,
        label: str = "",
        permits_effect: bool = False,
        queue: bool = True,
        limit: float = STEP_LIMIT,
    ) -> Performed:
        history = self.stage.history
        asked = Asked(
            action=self.number,
            step=key,
            label=label,
            request="",
            changed=self._changed,
            permits_effect=permits_effect,
            item=self.item,
        )
        self._changed = {}

        def announce(request: str) -> None:
            asked.request = request
            history.record(asked)

        try:
            response = await self._send(step, announce, queue, limit)
        except Unfilled as error:
            sources = (name for name, other in self.table.steps.items() if error.name in other.capture)
            if not (source := next(sources, None)):
                raise Inconclusive(
                    f"`{key}` uses {{{error.name}}}, which is no placeholder and was not captured."
                ) from None
            raise Skip(
                f"`{key}` needs {{{error.name}}}, which only an unbroken `{source}` would have returned."
            ) from None
        captured = response.captures(step)
        history.secrets.add_named(captured)
        self.values |= captured
        if key in ("prepare", "issue", "reserve"):
            self.stage.rig.ties.give(self.number, captured, captured=True)
        reply = Replied(
            action=self.number,
            asked=asked.seq,
            step=key,
            label=label,
            answer=self._classify(key, response),
            status=response.status,
            text=str(response),
            delivered=response.delivered or self.stage.may_be_down,
            succeeded=response.succeeded,
            captured={name: _kept(value, history) for name, value in captured.items()},
            item=self.item,
        )
        return Performed(asked, history.record(reply), response)

    async def _send(
        self, step: Step, announce: Callable[[str], None] | None, queue: bool = True, limit: float = STEP_LIMIT
    ) -> Response:
        async with self.stage.turn() if queue else contextlib.nullcontext():
            self.stage.board.steps_under_way[self.number] += 1
            try:
                return await self.caller.perform(step, self.values, announce, limit)
            finally:
                self.stage.board.steps_under_way[self.number] -= 1

    def _classify(self, key: str, response: Response) -> Answer:
        baseline = self.before_submit.response if key == "status" and self.before_submit else None
        answers = {} if key in _CLAIM_NOTHING else self.table.answers
        return classify(response, answers, self.values, baseline)

    def _lacks(self, step: Step) -> set[str]:
        """The captured values that it needs and that have not come."""
        capturable = {name for other in self.table.steps.values() for name in other.capture}
        return set(step.placeholders) & capturable - self.values.keys()


def _kept(value: Any, history: History) -> Any:
    if isinstance(value, list):
        return len(value)
    return value if isinstance(value, int | float) else history.presentable(as_text(value))
