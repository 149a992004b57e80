"""A config's service, driven one move at a time by someone who may take minutes between moves."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any

from markupsafe import Markup

from indoubt.config.config import Config
from indoubt.config.load import read_step
from indoubt.errors import ConfigError, Inconclusive
from indoubt.gate.faults import Drop, Hold, Limited, LoseReplies, asks_for_effect
from indoubt.gate.switchboard import Call
from indoubt.history.events import Acted, Asked, Fate, Replied, Struck
from indoubt.history.log import only
from indoubt.report.html.sharing import brief_diagram
from indoubt.runner.actor import Actor, Performed
from indoubt.runner.holds import GAVE_UP
from indoubt.runner.rig import open_rig
from indoubt.runner.stage import Stage, fresh_stage
from indoubt.runner.stepping import time_passes
from indoubt.scenario import Subject
from indoubt.service.processes import Workspace
from indoubt.steps.caller import require_success
from indoubt.vocabulary import World
from indoubt.waiting import poll

_LONGEST_HOLD = 24 * 3600.0
_LANDING_LIMIT = 30.0


def _require_among(choices: Collection[str], name: str, lack: str) -> None:
    if name not in choices:
        raise ConfigError(f"{lack} `{name}`; valid here: {', '.join(f'`{one}`' for one in choices) or 'nothing'}")


class _Undecided(Hold):
    """Holds calls whose world has not been chosen, so nothing is recorded of their fate."""

    def __init__(self) -> None:
        super().__init__(asks_for_effect, after_provider=False)
        self.is_decided = False

    def take(self, call: Call) -> None:
        self.calls.append(call)


class LiveAction:
    """One charge, email, grant or settlement. Its methods raise Inconclusive where a fault does not land."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._board = actor.stage.board
        self._hold = _Undecided()
        self._under_way: list[asyncio.Task[Performed]] = []

    @property
    def values(self) -> Mapping[str, Any]:
        return self._actor.values

    @property
    def effects(self) -> list[Acted]:
        return self._actor.effects

    @property
    def replies(self) -> list[Replied]:
        return list(only(Replied, self._board.history.of_action(self._actor.number)))

    def change(self, **values: Any) -> None:
        """Later steps send these for their placeholders."""
        self._actor.values |= values
        self._actor.stage.rig.ties.give(self._actor.number, values)

    async def perform(self, step: str, label: str = "") -> Replied:
        self._require_step(step)
        self._board.sole = self._actor.number
        return (await self._actor.perform(step, label)).reply

    async def look(self, request: str) -> Any:
        """The JSON that the service gives for a request such as `GET /orders/{id}`. It is left out of the history."""
        return (await self._actor.caller.perform(read_step({"http": request}, "look"), self._actor.values)).json

    async def lose(self, step: str, world: World, label: str = "") -> Replied:
        """Performs the step while no reply of the provider gets through."""
        self._require_step(step)
        fault = Limited((LoseReplies if World(world) is World.APPLIED else Drop)(asks_for_effect), None)
        self._board.faults[self._actor.number] = fault
        reply = await self.perform(step, label)
        del self._board.faults[self._actor.number]
        if not fault.struck:
            raise Inconclusive(f"The fault did not land: `{step}` asked for no effect.", reply.text)
        return reply

    async def hold(self, step: str, copies: int = 1) -> None:
        """Begins the step, and returns once the gate holds its provider call. Later calls pass."""
        self._require_step(step)
        actor, hold = self._actor, _Undecided()
        self._hold, self._board.sole = hold, actor.number
        self._board.faults[actor.number] = Limited(hold, copies)
        tasks = self._under_way = [
            asyncio.create_task(actor.perform(step, queue=False, limit=_LONGEST_HOLD)) for _ in range(copies)
        ]
        await poll(lambda: len(hold.calls) + sum(task.done() for task in tasks) >= copies, _LANDING_LIMIT)
        del self._board.faults[actor.number]
        if not hold.calls:
            raise Inconclusive(f"The fault did not land: `{step}` asked for no effect.", actor.stage.service.log())

    def choose(self, world: World) -> None:
        """The provider applies the held call, or never gets it. Either way the service goes on waiting."""
        for call in self._open_calls():
            if World(world) is World.APPLIED:
                call.deliver(Fate.HELD_AFTER)
            else:
                call.withhold(Fate.HELD_BEFORE)
        self._hold.is_decided = True

    async def release(self) -> None:
        """Ends the hold. The call is answered, unless a world was chosen: then its connection closes."""
        self._open_calls()
        await self._end_hold(answer=not self._hold.is_decided)

    async def _end_hold(self, *, answer: bool) -> None:
        hold, tasks, self._hold, self._under_way = self._hold, self._under_way, _Undecided(), []
        hold.release(answer=answer)
        await asyncio.gather(*tasks)

    def _require_step(self, step: str) -> None:
        steps = list(self._actor.table.steps)
        if "submit" in steps and "retry" not in steps:
            steps.append("retry")
        _require_among(steps, step, f"`{self._actor.subject.name}` has no step")

    def _open_calls(self) -> list[Call]:
        if not (calls := self._hold.open_calls):
            raise Inconclusive(GAVE_UP if self._hold.calls else "The fault did not land: no call is held.")
        return calls


class Live:
    def __init__(self, stage: Stage) -> None:
        self.actions: list[LiveAction] = []
        self.is_running = True
        self._stage = stage

    def action(self, subject: str, **values: Any) -> LiveAction:
        """A new action of an operation, grant or settlement. Placeholders that are not given get fresh values."""
        config = self._stage.rig.config
        _require_among(config.subjects, subject, "the config has no operation, grant or settlement")
        action = LiveAction(Actor(self._stage, Subject(subject, config), "live"))
        action.change(**values)
        self.actions.append(action)
        return action

    async def kill(self) -> None:
        """SIGKILL, after which any held call is gone."""
        holding = [action for action in self.actions if action._hold.calls and action._open_calls()]
        await self._stage.kill()
        self.is_running = False
        for action in holding:
            await action._end_hold(answer=False)

    async def restart(self) -> None:
        """On the same data."""
        await self._stage.restart()
        self.is_running = True

    async def advance_clock(self, seconds: int) -> None:
        """The service's clock, by `service.clock`, and the providers' as far."""
        stage = self._stage
        if not (clock := stage.spec.clock):
            raise Inconclusive("It needs `service.clock`.")
        values = {"seconds": seconds, "principal": stage.rig.mint.principal}
        require_success("service.clock", clock, "", await stage.caller.perform(clock, values))
        stage.advance_providers(seconds)
        stage.history.record(Struck(how=time_passes(seconds)))

    def diagram(self, label: str, evidence: Collection[int] = (), reword: Callable[[str], str] = str) -> Markup:
        """Everything so far, as SVG for `diagram_styles`. `evidence` holds the `seq` of each event to shade."""
        events = list(dropwhile(lambda event: not isinstance(event, Asked), self._stage.history.events))
        holds = (action._hold for action in self.actions if not action._hold.is_decided)
        waiting = [call.event.seq for hold in holds for call in hold.calls]
        return brief_diagram(events, label, evidence, waiting, reword)


@asynccontextmanager
async def live(config: Config) -> AsyncIterator[Live]:
    """A fresh, ready service behind the gate, until the block ends."""
    async with open_rig(config, 0, lambda _: None, with_toxiproxy=False) as rig, fresh_stage(rig) as stage:
        running = Live(stage)
        try:
            yield running
        finally:
            await stage.service.tree.kill()
            for action in running.actions:
                await action._end_hold(answer=False)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed even if this process is killed."""
    with closing(Workspace()) as workspace:
        yield workspace.folder
