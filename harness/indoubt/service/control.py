"""One service, from `setup` through its kills and restarts on the same data."""

import asyncio
import re
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from indoubt.config.model import DEFAULT_URL, Ready
from indoubt.config.steps import Step
from indoubt.errors import Inconclusive
from indoubt.history.events import Logged
from indoubt.history.log import History
from indoubt.service.containers import Containers, Life
from indoubt.service.ports import accepts
from indoubt.service.processes import Tree, Workspace, tail
from indoubt.service.settings import Settings
from indoubt.waiting import poll

_PORT_RELEASE_LIMIT = 2.0  # the system may close a killed listener a moment after the process is gone
_KEPT_LOG_BYTES = 32_000

Probe = Callable[[], Awaitable[bool]]


@dataclass
class _Running:
    name: str
    process: asyncio.subprocess.Process | Life
    log: Path
    searched_to: int  # what an earlier start wrote does not make this one ready


class ServiceControl:
    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        succeeds: Callable[[Step], Awaitable[bool]],
        name: str = "service",
    ) -> None:
        self.tree = Tree(workspace, name, settings.config.folder)
        self.starts = 0
        self._settings = settings
        self._spec = settings.config.service
        self._succeeds = succeeds
        # A database that `setup` starts must survive the kills.
        self._support = Tree(workspace, "support", settings.config.folder)
        self._logs = {name: workspace.new_path("log") for name in self._spec.start}
        self._running: list[_Running] = []
        self._containers = Containers(settings, workspace, self._logs) if self._spec.in_containers else None
        self._was_killed = False

    async def set_up(self) -> None:
        if self._containers:
            await self._containers.connect()  # with no engine, nothing should be run
        if self._spec.setup:
            await self._must_run("setup", self._spec.setup)

    async def launch(self) -> None:
        if not self._spec.is_ours:
            if self._spec.kill and self._was_killed:
                self.starts += 1  # by its own supervisor
            return
        address = self._settings.address

        async def is_free() -> bool:
            return not await accepts(*address)

        # With a `kill` of the user's own, part of the service may rightly stay up.
        if self._listens and not self._spec.kill and not await poll(is_free, _PORT_RELEASE_LIMIT, 0.05):
            raise Inconclusive(f"Something that indoubt did not start is already listening on {self._settings.url}.")
        self.starts += 1
        self._running = []
        if self._containers:
            await self._launch_containers(self._containers)
        for name, spec in self._spec.start.items():
            log = self._logs[name]
            log.touch()
            offset = log.stat().st_size
            process = await self.tree.spawn(self._settings.command(spec.run), self._settings.env, log)
            self._running.append(_Running(name, process, log, offset))

    async def _launch_containers(self, containers: Containers) -> None:
        offsets = {name: log.stat().st_size for name, log in self._logs.items()}
        try:
            lives = await containers.launch()
        except Inconclusive as error:
            raise Inconclusive(error.reason, f"{error.detail}\n{self.log()}".strip()) from None
        await asyncio.to_thread(containers.save_logs)
        self._running = [_Running(name, life, self._logs[name], offsets.get(name, 0)) for name, life in lives.items()]

    async def wait_until_ready(self) -> None:
        failure = "The service did not start" + (" again" if self.starts > 1 or self._was_killed else "")
        pending = self._probes()

        async def is_ready() -> bool:
            if death := self.death():
                raise Inconclusive(f"{failure}: {death}.", self.log())
            for awaited, probe in list(pending.items()):
                gone = self._all_exited()  # before the probe: a process may log its line and then exit
                if not await probe():
                    if gone:
                        raise Inconclusive(f"{failure}: it exited with status 0 and left nothing running.", self.log())
                    return False
                del pending[awaited]
            return True

        limit = self._spec.ready_within
        try:
            async with asyncio.timeout(limit):
                await poll(is_ready, float("inf"))
        except TimeoutError:
            raise Inconclusive(
                f"{failure}: waited {limit:g} s (`service.ready_within`) for {next(iter(pending))}.", self.log()
            ) from None

    async def kill(self) -> None:
        """With the user's own `kill` if there is one."""
        self._was_killed = True
        if self._spec.kill:
            await self._must_run("kill", self._spec.kill)
        elif self._containers:
            await asyncio.gather(self._containers.kill(), self.tree.kill())
        else:
            await self.tree.kill()

    async def stop(self) -> None:
        try:
            if self._running and self._spec.kill:  # what `start` began may live elsewhere, as a container does
                await self._support.run(self._settings.command(self._spec.kill), self._settings.env, 60)
            if self._containers:
                await self._containers.remove()
        finally:
            await self.tree.kill()

    def death(self) -> str | None:
        """How a process ended by itself. Outside a container, exit 0 is not a death: that is how a daemon starts."""
        for running in self._running:
            status = running.process.returncode
            if status is not None and (status or self._containers):
                who = "it" if len(self._running) == 1 else f"`{running.name}`"
                return f"{who} exited with status {status}" if status >= 0 else f"{who} died of signal {-status}"
        return None

    def _all_exited(self) -> bool:
        """A service with its own `kill` or `url` may live on elsewhere, as a container does."""
        exited = self._running and all(running.process.returncode == 0 for running in self._running)
        elsewhere = self._containers or self._spec.kill or self._spec.url != DEFAULT_URL
        return bool(exited) and not elsewhere and self.tree.is_empty

    def log(self) -> str:
        """The end of each process's log."""
        if self._containers:
            self._containers.save_logs()
        tails = {name: tail(log) for name, log in self._logs.items() if log.exists()}
        return "\n".join(f"--- end of the {name} log ---\n{text}" for name, text in tails.items() if text)

    def record_logs(self, history: History, suffix: str = "") -> None:
        for name, log in self._logs.items():
            if log.exists():
                lines = [history.presentable(line) for line in tail(log, _KEPT_LOG_BYTES).splitlines()]
                history.record(Logged(process=name + suffix, lines=lines))

    @property
    def _listens(self) -> bool:
        return self._settings.config.calls_service or self._spec.url != DEFAULT_URL or self._is_given_port

    @property
    def _is_given_port(self) -> bool:
        templates = [process.run for process in self._spec.start.values()] + [
            [*self._settings.config.document.env.values()],
            self._spec.command or [],
        ]
        return self._spec.is_ours and any("{port}" in text for template in templates for text in template)

    def _probes(self) -> dict[str, Probe]:
        """What is awaited, in words, and how to ask."""
        probes: dict[str, Probe] = {}
        if self._listens and not (self._spec.ready and not self._settings.config.calls_service):
            host, port = self._settings.address
            forwarded = bool(self._containers or (self._spec.kill and not self._spec.start))
            probes[f"{host}:{port} to accept connections"] = partial(accepts, host, port, forwarded=forwarded)
        conditions: list[tuple[Ready | None, list[_Running]]] = [(self._spec.ready, self._running)]
        if not self._containers:
            conditions += [(self._spec.start[running.name].ready, [running]) for running in self._running]
        for ready, processes in conditions:
            if ready and ready.http:
                request = " ".join(ready.http)
                probes[f"`{request}` to succeed"] = partial(self._succeeds, Step.model_validate({"http": request}))
            if ready and ready.log and processes:
                names = " or ".join(running.name for running in processes)
                offsets = {running.log: running.searched_to for running in processes}
                probes[f"`{ready.log}` in the {names} log"] = partial(self._has_logged, ready.log, offsets)
        return probes

    async def _has_logged(self, pattern: str, offsets: dict[Path, int]) -> bool:
        if self._containers:
            await asyncio.to_thread(self._containers.save_logs)
        return _is_in_logs(pattern, offsets)

    async def _must_run(self, key: str, command: list[str]) -> None:
        arguments = self._settings.command(command)
        await self._support.must_run(f"`service.{key}` ({shlex.join(arguments)})", arguments, self._settings.env)


def _is_in_logs(pattern: str, offsets: dict[Path, int]) -> bool:
    for log, offset in offsets.items():
        with log.open("rb") as file:
            file.seek(offset)
            chunk = file.read(1_000_000)
        if re.search(pattern, chunk.decode(errors="replace"), re.MULTILINE):
            return True
        offsets[log] += max(0, len(chunk) - 4096)  # the rest may be the first half of a match
    return False
