"""One crash serves many experiments.

Each experiment is a coroutine that parks on a need. Once all are parked, the round serves the first need
that it can, in the order below. No plan says "three starts": that follows from the order.
"""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from indoubt.errors import Inconclusive
from indoubt.judge.trials import our_bug
from indoubt.runner.crash import KILL_MISSED, Crash, Crowded, crash_together
from indoubt.runner.stage import Stage


class Need(Enum):
    ONLINE = auto()  # the provider back
    QUIET = auto()  # a quiet period
    CLOSE = auto()  # every fault lifted and a last quiet period
    BRINK = auto()  # a kill with its call held; nothing is held until everyone is ready
    RESTART = auto()


_BLOCKED_BY_LEASES = (Need.ONLINE, Need.CLOSE, Need.BRINK)
_MOST_HELD = 256
_MOST_HELD_COMMANDS = 24


@dataclass
class _Parked:
    need: Need
    woken: asyncio.Future[None]
    crash: Crash | None


class Round:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.leases: set[int] = set()  # the actions that need the provider to stay cut off
        self._tasks: set[asyncio.Task[None]] = set()
        self._parked: list[_Parked] = []
        self._changed = asyncio.Event()
        self._broken: Inconclusive | None = None
        commands = any(operation.submit.run for operation in stage.rig.config.operations.values())
        self._capacity = _MOST_HELD_COMMANDS if commands else _MOST_HELD

    def join(self, experiment: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(experiment)
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._changed.set())

    async def park(self, need: Need, crash: Crash | None = None) -> None:
        if self._broken:
            raise self._broken
        if need is Need.ONLINE and not self.stage.board.cut_off:
            return
        self._parked.append(_Parked(need, woken := asyncio.get_running_loop().create_future(), crash))
        self._changed.set()
        await woken

    async def play(self) -> None:
        try:
            while await self._all_parked():
                try:
                    await self._serve()
                except Exception as error:
                    self._broken = error if isinstance(error, Inconclusive) else our_bug(error)
                    self._wake(list(self._parked), self._broken)
            if not self._broken:
                await self._calm_online()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _all_parked(self) -> bool:
        """False once every experiment is over."""
        while True:
            for task in [task for task in self._tasks if task.done()]:
                self._tasks.remove(task)
                task.result()
            if len(self._parked) >= len(self._tasks):
                return bool(self._tasks)
            self._changed.clear()
            await self._changed.wait()

    async def _serve(self) -> None:
        possible = (need for need in Need if not (self.leases and need in _BLOCKED_BY_LEASES))
        need = next(need for need in possible if self._waiting_for(need))
        stage = self.stage
        if need is Need.ONLINE:
            stage.reconnect()
        elif need is Need.QUIET:
            await stage.quiet()
        elif need is Need.CLOSE:
            await self._calm_online()
        elif need is Need.BRINK:
            await self._crash()
            return
        elif stage.rig.kill_works is False:
            self._wake(self._waiting_for(need), Inconclusive(f"There was no restart to judge. {KILL_MISSED}"))
        else:
            if not stage.board.cut_off:
                await stage.calm()  # so that the kill interrupts nothing by chance
            await stage.kill()
            await stage.restart()
        self._wake(self._waiting_for(need))

    async def _crash(self) -> None:
        await self._calm_online()
        wave = self._waiting_for(Need.BRINK)[: self._capacity]
        crashes = [parked.crash for parked in wave if parked.crash]
        await crash_together(self.stage, crashes)
        landed = [crash.action for crash in crashes if not crash.miss]
        self.leases.update(landed)
        if len(landed) < len(wave):
            self._capacity = max(1, len(landed))  # as many calls as the service holds at once
        for parked, crash in zip(wave, crashes, strict=True):
            self._wake([parked], crash.miss if len(wave) == 1 or not crash.miss else Crowded())
        if landed:
            self._wake(self._waiting_for(Need.RESTART))

    async def _calm_online(self) -> None:
        if self.stage.board.cut_off:
            self.stage.reconnect()
        await self.stage.calm()

    def _waiting_for(self, need: Need) -> list[_Parked]:
        return [parked for parked in self._parked if parked.need is need]

    def _wake(self, sleepers: list[_Parked], error: Exception | None = None) -> None:
        for parked in sleepers:
            if error:
                parked.woken.set_exception(error)
            else:
                parked.woken.set_result(None)
        self._parked = [parked for parked in self._parked if not parked.woken.done()]
