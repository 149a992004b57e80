"""Experiments side by side. Each lane has a gate of its own, so a call needs no value of ours to find its owner."""

import asyncio
import copy
import importlib
import itertools
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from indoubt.history.events import Began, Ended
from indoubt.history.log import History
from indoubt.judge.results import UNFINISHED
from indoubt.no_config.chat import Chat
from indoubt.no_config.job import Job
from indoubt.no_config.session import Session
from indoubt.runner.control import CONTROL
from indoubt.runner.rig import Rig, open_rig
from indoubt.runner.stage import Stage

_ADVICE = "pass `--allow-host {host}` to reach it for real, or `--fake-host {host}=PROFILE` to fake it"


class Lanes:
    """It opens as many as are asked for at once."""

    def __init__(self, job: Job, chat: Chat, stack: AsyncExitStack) -> None:
        self.job = job
        self.history = History()
        self._lingers = False  # a run has left processes behind, perhaps outside its process group
        self._chat = chat
        self._stack = stack
        self._idle: list[Rig] = []
        self._workers = itertools.count()
        self._actions = itertools.count(1)

    @asynccontextmanager
    async def session(
        self, scenario: str, subject: str, experiment: str = "", case: str = "", *, alone: bool
    ) -> AsyncIterator[Session]:
        """Fresh providers, values and {data_dir}, as one action in a round of its own."""
        rig = self._idle.pop() if self._idle else await self._open()
        action = next(self._actions)
        rig.history.round = action
        stage = Stage(rig)  # with no service, it has nothing to start
        stage.board.sole, rig.listeners.board = action, stage.board
        began = Began(
            action=action,
            operation=subject,
            scenario=scenario,
            experiment=experiment,
            case=case,
            alone=alone,
            values=rig.mint.fresh(),
        )
        session = Session(self.job, stage, rig.history.record(began), self._chat, self._lingers or scenario == CONTROL)
        try:
            yield session
        except asyncio.CancelledError:
            session.ended = Ended(action=action, how="inconclusive", reason=UNFINISHED)
            raise
        finally:
            rig.listeners.board = None
            self._lingers |= session.left_processes
            await session.close()
            rig.history.record(session.ended or Ended(action=action, how="whole"))
        self._idle.append(rig)

    async def _open(self) -> Rig:
        opening = open_rig(self.job.config, next(self._workers), lambda _: None, with_toxiproxy=False)
        rig = await self._stack.enter_async_context(opening)
        importlib.import_module("indoubt.gate.mitm")  # slow, and the command's first call must not wait for it
        rig.history = copy.copy(self.history)  # the same events, with a round number of its own
        rig.listeners.hosts.advice = _ADVICE
        return rig
