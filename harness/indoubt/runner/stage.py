"""A fresh service with fresh providers, and the things that are done to them as a whole."""

import asyncio
import contextlib
import importlib
import time
from collections.abc import AsyncIterator
from functools import partial

from indoubt.commits.watch import CommitWatch, watch_commits
from indoubt.errors import Inconclusive
from indoubt.gate.callbacks import Courier
from indoubt.gate.switchboard import Switchboard
from indoubt.history.events import Happened, Turn
from indoubt.runner.instances import Shared, run_second_instance
from indoubt.runner.rig import Rig
from indoubt.service.control import ServiceControl
from indoubt.service.settings import Settings
from indoubt.steps.caller import Caller
from indoubt.steps.response import Response
from indoubt_providers import Notice

# A service counts `lag` from before it sends, and the gate from when the call arrives. Using less than
# all of it keeps the provider's promise by the service's clock too.
USABLE_LAG = 0.8

_WATCH_WITHOUT_QUIET = 1.0
_MOST_EXTENSIONS = 4  # of a wait, by a service that keeps acting
_STEPS_AT_ONCE = 8
_SHORT_WINDOW = 1.0
_WHOLE_SECONDS = 1.05  # a service may keep its times in them


class Stage:
    def __init__(self, rig: Rig, commits: CommitWatch | None = None, *, short_window: bool = False) -> None:
        self.rig = rig
        self.short_window = short_window
        self.commits = commits
        self.history = rig.history
        config = rig.config
        self.spec = config.service
        providers = {name: config.new_fake(name, USABLE_LAG) for name in config.providers}
        self.board = Switchboard(rig.history, providers, rig.ties)
        ca_pem, stores = rig.listeners.authority.pem, commits.stores if commits else rig.stores
        told = _SHORT_WINDOW if short_window else None
        settings = Settings(config, rig.workspace, rig.port, rig.worker, rig.addresses, ca_pem, stores, told)
        settings.name_secrets(rig.history.secrets)
        self.settings = settings
        self.service: ServiceControl = ServiceControl(settings, rig.workspace, lambda step: self.caller.succeeds(step))
        self.caller: Caller = Caller(settings, self.service, rig.history.secrets)
        self.second_instance = Shared(partial(run_second_instance, rig, settings, self.caller))
        self.pause = Shared(self._paused)
        self.courier = Courier(self.board, self._call_back)
        # A timer of exactly `quiet` needs a moment more to reach the gate.
        self.watch = _WATCH_WITHOUT_QUIET if self.spec.quiet is None else self.spec.quiet * 1.03 + 0.05
        self.stores_cut_off: set[str] = set()
        self.may_be_down = False  # it has lost a store, and has not been restarted since
        self.clock_moved = 0.0
        self.moving_clock = asyncio.Lock()
        self.bursting = asyncio.Lock()  # one at a time, or they would overflow a small accept queue
        self._quiet_at = 0.0
        self._recovery: asyncio.Task[Response] | None = None
        self._turns = asyncio.Semaphore(_STEPS_AT_ONCE)

    async def start(self) -> None:
        starts = self.service.starts
        await self.service.launch()
        self.rig.service_starts += self.service.starts - starts
        for module in ("indoubt.gate.mitm", "indoubt.steps.http"):
            importlib.import_module(module)  # slow, so it is done while the service boots
        await self.service.wait_until_ready()
        self.board.stir()
        if self.spec.is_ours or self.spec.kill:
            self.history.record(Happened(what=Turn.READY))

    async def kill(self) -> None:
        self.history.record(Happened(what=Turn.KILLED))
        await self.service.kill()

    async def restart(self) -> None:
        self.rig.progress("restarting the service on the same data")
        if self.spec.kill:
            await self.service.tree.kill()
        if self.short_window:
            await self._outlive_keys()
        self.may_be_down = False
        self.rig.workspace.require_room()
        await self.start()

    async def _outlive_keys(self) -> None:
        """The providers keep keys for longer than the service was told, until no clock could find them young."""
        await asyncio.sleep(_SHORT_WINDOW + _WHOLE_SECONDS)
        for provider in self.board.providers.values():
            provider.forget_keys()
        self.history.record(Happened(what=Turn.EXPIRED))

    @contextlib.asynccontextmanager
    async def _paused(self) -> AsyncIterator[bool]:
        stalled, self._recovery = self._recovery, None  # no quiet period may wait for a paused `recover`
        try:
            with self.service.tree.paused():
                yield True
        finally:
            self._recovery = self._recovery if not stalled or stalled.done() else stalled
            self.board.stir()

    @property
    def _awake(self) -> Caller:
        """Callbacks and `recover` go to an instance that can take them, as behind a load balancer."""
        return (self.pause.current and self.second_instance.current) or self.caller

    def begin_phase(self) -> None:
        self.service.record_logs(self.history)
        self.history.round += 1

    def advance_providers(self, seconds: float) -> None:
        for provider in self.board.providers.values():
            provider.clock.advance(seconds)

    def cut_off(self) -> None:
        self.board.cut_off = True
        self.history.record(Happened(what=Turn.CUT_OFF))

    def reconnect(self) -> None:
        self.board.cut_off = False
        self.board.faults.clear()
        self.board.stir()
        self.history.record(Happened(what=Turn.ONLINE))

    async def switch_store(self, name: str, reachable: bool) -> None:
        assert self.rig.toxiproxy
        (self.stores_cut_off.discard if reachable else self.stores_cut_off.add)(name)
        await self.rig.toxiproxy.switch_store(name, reachable)
        self.board.stir()

    async def quiet(self) -> None:
        """Give the service a whole quiet period to act by itself, counted from the last thing that happened."""
        self.rig.progress("watching a quiet period" + (", provider cut off" if self.board.cut_off else ""))
        began = time.monotonic()
        await self.recover()
        while True:
            while (left := self.time_left(began, self.watch, self._quiet_at)) > 0:
                await asyncio.sleep(left)
            await self.recover()
            if self.time_left(began, self.watch, self._quiet_at) <= 0:
                break
        self._quiet_at = time.monotonic()
        self.history.record(Happened(what=Turn.QUIET, seconds=self.watch))

    async def calm(self) -> None:
        """A quiet period, unless nothing has happened since the last one."""
        if self.board.stirred_at > self._quiet_at:
            await self.quiet()
        self.rig.workspace.require_room()
        if not self.may_be_down and (death := self.service.death()):
            raise Inconclusive(f"The service stopped by itself: {death}.", self.service.log())

    def time_left(self, began: float, length: float, not_before: float) -> float:
        """Of a wait that starts again whenever the service does something new."""
        since = max(self.board.stirred_at, not_before)
        return min(since + length, began + _MOST_EXTENSIONS * length) - time.monotonic()

    def nudge(self) -> asyncio.Task[Response] | None:
        """Start the service's scheduled recovery, unless it is running."""
        if self.spec.recover and (not self._recovery or self._recovery.done()):
            values = {"principal": self.rig.mint.principal}
            self._recovery = asyncio.create_task(self._awake.perform(self.spec.recover, values))
        return self._recovery

    async def recover(self) -> Response | None:
        if self._recovery:
            await self._recovery
        recovery = self.nudge()
        return await recovery if recovery else None

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Keeps a large round from swamping the service. A slow step gives up its place and goes on."""
        await self._turns.acquire()
        with contextlib.ExitStack() as place:
            place.callback(self._turns.release)
            place.callback(asyncio.get_running_loop().call_later(0.5, place.close).cancel)
            yield

    async def _call_back(self, provider: str, notice: Notice) -> int | None:
        return await self._awake.call_back(provider, partial(self.board.providers[provider].sign, notice))

    async def close(self) -> None:
        self.courier.close()
        if self._recovery:
            self._recovery.cancel()
        for name in list(self.stores_cut_off):  # by an experiment that stopped short
            await self.switch_store(name, reachable=True)
        await self.service.stop()
        await self.caller.close()
        self.service.record_logs(self.history)


@contextlib.asynccontextmanager
async def fresh_stage(rig: Rig, *, with_commits: bool = False, short_window: bool = False) -> AsyncIterator[Stage]:
    rig.history.round += 1
    rig.ties.new_round()
    rig.workspace.require_room()
    watching = watch_commits(rig.config, rig.workspace, rig.stores) if with_commits else contextlib.nullcontext()
    async with watching as commits:
        stage = Stage(rig, commits, short_window=short_window)
        rig.listeners.board = stage.board
        try:
            await stage.service.set_up()
            await stage.start()
            yield stage
        finally:
            rig.listeners.board = None
            await stage.close()
