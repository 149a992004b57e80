"""One crash serves many experiments.

Each experiment is a coroutine that parks on a need. Once all are parked, the round serves the first need
that it can, in the order below. No plan says "three starts": that follows from the order.
"""

import asyncio
import math
import time
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from indoubt.errors import Inconclusive, Moot
from indoubt.judge.trials import our_bug
from indoubt.runner.crash import KILL_MISSED
from indoubt.runner.holds import Crowded, Held, hold_together
from indoubt.runner.resend import Resend
from indoubt.runner.second_kill import crash_and_catch_recovery
from indoubt.runner.stage import Stage
from indoubt.runner.wire import Mishap, damage_together, next_wave


class Need(Enum):
    ONLINE = auto()  # the provider back
    QUIET = auto()  # a quiet period
    FLOOR = auto()  # to be the only one that acts, until it parks again
    WIRE = auto()  # the wire to itself, to have its reply damaged
    HOLD = auto()  # its call held, with no kill
    LAST_FLOOR = auto()  # the floor once no kill is to come, so that the last quiet period serves it too
    CLOSE = auto()  # every fault lifted and a last quiet period
    BRINK = auto()  # a kill with its call held; nothing is held until everyone is ready
    RESTART = auto()
    CLOCK = auto()  # to move the clock; whoever wants the earliest time goes first


_BLOCKED_BY_LEASES = (Need.ONLINE, Need.FLOOR, Need.WIRE, Need.HOLD, Need.LAST_FLOOR, Need.CLOSE, Need.BRINK)
_MOST_HELD = 256
_MOST_HELD_COMMANDS = 24


@dataclass
class _Parked:
    need: Need
    woken: asyncio.Future[None]
    held: Held | None
    until: float


class Round:
    def __init__(self, stage: Stage, deadline: float = math.inf) -> None:
        """Past the `deadline`, by time.monotonic, a service that holds few calls at once is given no further kill."""
        self.stage = stage
        self.crowded = False  # some hold did not land for want of room
        self._deadline = deadline
        self.leases: set[int] = set()  # the actions that need the provider to stay cut off
        self._served: Need | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._parked: list[_Parked] = []
        self._changed = asyncio.Event()
        self.broken: Inconclusive | None = None
        self._wire_used = False
        commands = any(operation.submit.run for operation in stage.rig.config.operations.values())
        self._capacity = _MOST_HELD_COMMANDS if commands else _MOST_HELD

    def join(self, experiment: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(experiment)
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._changed.set())

    async def park(self, need: Need, held: Held | None = None, *, until: float = 0.0) -> None:
        if self.broken:
            raise self.broken
        if need is Need.ONLINE and not self.stage.board.cut_off:
            return
        self._parked.append(_Parked(need, woken := asyncio.get_running_loop().create_future(), held, until))
        self._changed.set()
        await woken

    async def play(self) -> None:
        try:
            while await self._all_parked():
                try:
                    await self._serve()
                except Exception as error:
                    self.broken = error if isinstance(error, Inconclusive) else our_bug(error)
                    self._wake(list(self._parked), self.broken)
            if not self.broken:
                await self._calm_online()
        finally:
            if self._tasks:  # an experiment may swallow its cancellation, and nobody is left to wake it
                self.broken = self.broken or Inconclusive("The round was cut short.")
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
        possible = [need for need in Need if not (self.leases and need in _BLOCKED_BY_LEASES)]
        if self._waiting_for(Need.BRINK) or self._waiting_for(Need.RESTART):
            possible = [need for need in possible if need is not Need.LAST_FLOOR]
        need = next(need for need in possible if self._waiting_for(need))
        stage, previous, self._served = self.stage, self._served, need
        if need is Need.FLOOR:
            if stage.board.cut_off or (stage.rig.config.operations and previous is not need and len(self._tasks) > 1):
                await self._calm_online()  # an operation's background work may spend from the same books
            self._wake(self._waiting_for(need)[:1])
            return
        if need is Need.LAST_FLOOR:
            if stage.board.cut_off:
                stage.reconnect()
            self._wake(self._waiting_for(need)[:1])
            return
        if need is Need.CLOCK:
            earliest = min(parked.until for parked in self._waiting_for(need))
            self._wake([parked for parked in self._waiting_for(need) if parked.until == earliest])
            return
        if need is Need.ONLINE:
            stage.reconnect()
        elif need is Need.QUIET:
            await stage.quiet()
        elif need is Need.CLOSE:
            await self._calm_online()
        elif strike := {Need.WIRE: self._damage, Need.HOLD: self._hold, Need.BRINK: self._crash}.get(need):
            await strike()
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
        if self.crowded and time.monotonic() > self._deadline:
            self._wake(self._waiting_for(Need.BRINK), Moot("The budget ran out before its kill."))
            return
        await self._calm_online()
        wave = [parked.held for parked in self._waiting_for(Need.BRINK) if parked.held][: self._capacity]
        await crash_and_catch_recovery(self.stage, wave)
        if landed := self._wake_wave(wave):
            self.leases.update(landed)
            self._wake(self._waiting_for(Need.RESTART))

    async def _hold(self) -> None:
        waiting = [parked.held for parked in self._waiting_for(Need.HOLD) if parked.held]
        if crowded := [parked for parked in self._waiting_for(Need.HOLD) if parked.held and parked.held.miss]:
            self._wake(crowded, Crowded())
            return
        if self.stage.board.cut_off:
            await self._calm_online()
        wave = waiting[: self._capacity]
        landed = await hold_together(self.stage, wave)
        for held in (held for held in wave if held.miss):
            held.hold.release(answer=True)
            del self.stage.board.faults[held.action]
        if landed and len(landed) < len(wave):
            # The others stay parked until these holds end, since a busy service could not even prepare them.
            self._capacity, wave = len(landed), landed
        self._wake_wave(wave)

    async def _damage(self) -> None:
        if self.stage.board.cut_off or (len(self._tasks) > 1 and not self._wire_used):
            await self._calm_online()  # a toxic must not hit the background work of other scenarios
        self._wire_used = True
        waiting = [parked.held for parked in self._waiting_for(Need.WIRE) if isinstance(parked.held, Mishap)]
        wave = next_wave(waiting, self._capacity)
        await damage_together(self.stage, wave)
        self._wake_wave(wave)

    def _wake_wave(self, wave: Sequence[Held]) -> list[int]:
        """Gives the actions on which the fault landed."""
        landed = [held.action for held in wave if not held.miss]
        squeezed_out = [held for held in wave if held.miss and len(wave) > 1 and not _chose_not_to_call(held)]
        if squeezed_out:
            self.crowded = True
            self._capacity = max(1, len(landed))  # as many calls as the service holds at once
        for parked in [parked for parked in self._parked if parked.held in wave]:
            miss = parked.held.miss if parked.held else None
            self._wake([parked], Crowded() if parked.held in squeezed_out else miss)
        return landed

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


def _chose_not_to_call(held: Held) -> bool:
    return not held.hold.calls and isinstance(held.dispatch, Resend) and held.dispatch.was_answered_from_store
