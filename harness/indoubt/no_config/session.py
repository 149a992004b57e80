"""The runs of the command that share one {id}, one {data_dir} and one ledger."""

import asyncio
import contextlib
import shlex
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from indoubt.errors import Inconclusive
from indoubt.history.events import Asked, Began, Ended, Logged, Replied
from indoubt.judge.story import Story
from indoubt.no_config.chat import Chat
from indoubt.no_config.job import Job, filled
from indoubt.runner.stage import Stage
from indoubt.service.processes import Tree, tail
from indoubt.vocabulary import Answer
from indoubt.waiting import poll

RUN, RERUN = "run", "rerun"

_LEFTOVER_LIMIT = 5.0  # for processes that the command leaves behind
_MOST_OUTPUT = 100_000_000


@dataclass
class Running:
    asked: Asked
    process: asyncio.subprocess.Process
    output: Path
    deadline: float


class Session:
    def __init__(self, job: Job, stage: Stage, began: Began, chat: Chat, lingers: bool) -> None:
        assert began.action
        self.stage = stage
        self.action = began.action
        self.ended: Ended | None = None  # if it stopped short
        self.left_processes = False
        self._job = job
        self._lingers = lingers
        self._values = stage.settings.values | began.values
        # A database that `--setup` starts must survive the kills.
        self._support = Tree(stage.rig.workspace, "support", job.folder)
        self._tree = stage.service.tree = Tree(stage.rig.workspace, "command", job.folder)
        self._switch_chat = chat.play_on(stage.board)
        self._runs: list[Running] = []

    @property
    def story(self) -> Story:
        return Story(self.stage.history, self.action)

    @property
    def output(self) -> str:
        """The end of what the last run wrote."""
        return self.stage.history.presentable_lines(tail(self._runs[-1].output)) if self._runs else ""

    async def set_up(self) -> None:
        if not (arguments := filled(self._job.setup_arguments, self._values)):
            return
        self.stage.board.preparing.add(self.action)
        await self._support.must_run("`--setup`", arguments, self.stage.settings.env)
        self.stage.board.preparing.clear()

    async def start(self) -> None:
        history, arguments = self.stage.history, filled(self._job.arguments, self._values)
        if self._runs:
            self._switch_chat()
            await asyncio.sleep(self._job.rerun_after)
        step = RERUN if self._runs else RUN
        asked = history.record(Asked(action=self.action, step=step, request=shlex.join(arguments)))
        output = self.stage.rig.workspace.new_path("output")
        process = await self._tree.spawn(arguments, self.stage.settings.env, output)
        self._runs.append(Running(asked, process, output, time.monotonic() + self._job.timeout))

    async def reaches(self, condition: Callable[[], bool], limit: float = float("inf")) -> bool:
        """Whether the condition comes true before the run is over."""
        run = self._runs[-1]
        await poll(lambda: condition() or run.process.returncode is not None or bool(self._overrun(run)), limit)
        if run.process.returncode is not None:
            await self._outlast_leftovers(condition)
        return condition()

    async def finish(self) -> Replied:
        """Waits for the run's end. Raises Inconclusive if that does not come."""
        run = self._runs[-1]
        while run.process.returncode is None and not self._overrun(run):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0.1):
                    await run.process.wait()
        if (status := run.process.returncode) is None:
            raise Overran(f"The {run.asked.step} of the command {self._overrun(run)}", self.output)
        await self._outlast_leftovers(lambda: False)
        self.stage.rig.workspace.require_room()
        ending = f"exit {status}" if status >= 0 else f"died of signal {-status}"
        reply = Replied(
            action=self.action,
            asked=run.asked.seq,
            step=run.asked.step,
            answer=Answer.UNKNOWN if status else Answer.APPLIED,
            text=": ".join([ending, *self.output.splitlines()[-1:]]),
            succeeded=not status,
        )
        return self.stage.history.record(reply)

    async def run(self) -> Replied:
        await self.start()
        return await self.finish()

    async def close(self) -> None:
        if self._may_have_leftovers():
            await self._tree.kill()
        history = self.stage.history
        for run in self._runs:
            if lines := tail(run.output, 4000).splitlines():
                history.record(Logged(process=run.asked.step, lines=list(map(history.presentable, lines))))
            run.output.unlink()
        # Hundreds of experiments would otherwise fill the disk before the run ends.
        ca = Path(self._values["gate.ca"])
        for trusted in ca.parent.glob(f"{ca.stem}.*"):
            trusted.unlink()
        shutil.rmtree(self._values["data_dir"], ignore_errors=True)

    def _overrun(self, run: Running) -> str:
        if run.output.stat().st_size > _MOST_OUTPUT:
            return f"wrote more than the limit of {_MOST_OUTPUT // 10**6} MB of output, and was killed."
        if time.monotonic() > run.deadline:
            return (
                f"did not end within {self._job.timeout:g} s, and was killed. If it needs longer, raise `--timeout`. "
                "If it is a server or a worker that never ends, it needs a config: see `indoubt init`."
            )
        return ""

    def _may_have_leftovers(self) -> bool:
        return self._lingers or not self._tree.forget_ended()

    async def _outlast_leftovers(self, enough: Callable[[], bool]) -> None:
        tree = self._tree
        if self._may_have_leftovers() and not tree.is_empty:
            self.left_processes = True
            if not await poll(lambda: enough() or tree.is_empty, _LEFTOVER_LIMIT, 0.02):
                await tree.kill()


class Overran(Inconclusive):
    """The command did not end by itself."""
