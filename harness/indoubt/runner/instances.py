"""A second instance of the service, and the pausing of the first. The experiments of a phase share both."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from indoubt.errors import Inconclusive
from indoubt.runner.rig import Rig
from indoubt.service.control import ServiceControl
from indoubt.service.ports import reserve_port
from indoubt.service.settings import Settings
from indoubt.steps.caller import Caller


class Shared[T]:
    """Opened by its first user, and closed by its last."""

    def __init__(self, opener: Callable[[], AbstractAsyncContextManager[T]]) -> None:
        self._opener = opener
        self._stack = AsyncExitStack()
        self._lock = asyncio.Lock()
        self._users: list[T] = []

    @property
    def current(self) -> T | None:
        return next(iter(self._users), None)

    @asynccontextmanager
    async def use(self) -> AsyncIterator[T]:
        async with self._lock:
            value = self._users[0] if self._users else await self._stack.enter_async_context(self._opener())
            self._users.append(value)
        try:
            yield value
        finally:
            async with self._lock:
                self._users.pop()
                if not self._users:
                    await self._stack.aclose()


@asynccontextmanager
async def run_second_instance(rig: Rig, settings: Settings, first: Caller) -> AsyncIterator[Caller]:
    """The same commands on the same data, with a port of its own."""
    rig.progress("starting a second instance")
    with reserve_port() as claim:
        own = settings.on_port(claim.getsockname()[1])
        service: ServiceControl = ServiceControl(own, rig.workspace, lambda step: caller.succeeds(step), "second")
        caller: Caller = Caller(own, service, rig.history.secrets, first)
        try:
            try:
                await service.launch()
                rig.service_starts += 1
                await service.wait_until_ready()
            except Inconclusive as error:
                raise Inconclusive(f"Second instance (`service.instances`): {error.reason}", error.detail) from None
            yield caller
            if death := service.death():
                raise Inconclusive(f"The second instance stopped by itself: {death}.", service.log())
        finally:
            await service.stop()
            await caller.close()
            service.record_logs(rig.history, " (second instance)")
