"""A service that lives in containers: one of an image, or some of those in a Compose file."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from indoubt.errors import ConfigError, Inconclusive
from indoubt.service.compose import Compose, name_of, service_of
from indoubt.service.engine import Container, Engine
from indoubt.service.outfit import outfit
from indoubt.service.processes import Workspace
from indoubt.service.settings import Settings
from indoubt.waiting import poll

_EXIT_LIMIT = 30.0


class Life:
    """One start of a container, watched as a process is."""

    def __init__(self, container: Container) -> None:
        self.returncode: int | None = None
        threading.Thread(target=self._watch, args=[container], daemon=True).start()

    def _watch(self, container: Container) -> None:
        with contextlib.suppress(Inconclusive):  # it was removed, or the next call to the engine says what is wrong
            self.returncode = container.wait()


class Containers:
    """`logs` gets a file for each container, by name."""

    def __init__(self, settings: Settings, workspace: Workspace, logs: dict[str, Path]) -> None:
        self._settings = settings
        self._config = settings.config
        self._spec = settings.config.service
        self._workspace = workspace
        self._logs = logs
        self._engine: Engine | None = None
        self._all: dict[str, Container] = {}
        self._mortal: dict[str, Container] = {}  # those that a kill takes
        self._lives: dict[str, Life] = {}

    async def connect(self) -> Engine:
        try:
            self._engine = self._engine or await asyncio.to_thread(Engine, self._workspace.mark)
        except ConfigError as error:
            key = "image" if self._spec.image else "compose"
            raise ConfigError(f"{self._config.path}: service.{key}: {error}") from None
        return self._engine

    async def launch(self) -> dict[str, Life]:
        """After a kill the same containers start again, with all that they had written."""
        engine = await self.connect()
        if self._spec.compose and not self._all:
            await self._compose(engine)
        else:
            if not self._all:
                self._all = self._mortal = {"service": await asyncio.to_thread(self._create, engine)}
            await _each(Container.start, self._mortal.values())
        self._lives = {name: Life(container) for name, container in self._mortal.items()}
        return self._lives

    async def kill(self) -> None:
        await _each(Container.kill, self._mortal.values())
        if not await poll(lambda: all(life.returncode is not None for life in self._lives.values()), _EXIT_LIMIT):
            raise Inconclusive(f"The engine had not reported the container's end {_EXIT_LIMIT:g} s after the kill.")
        await asyncio.to_thread(self.save_logs)

    async def remove(self) -> None:
        await asyncio.to_thread(self.save_logs)
        made, self._all, self._mortal, self._lives = self._all, {}, {}, {}
        await _each(Container.remove, made.values())
        if self._engine and self._spec.compose:
            await asyncio.to_thread(self._engine.remove_composed)

    def save_logs(self) -> None:
        for name, container in self._all.items():
            log = self._logs.setdefault(name, self._workspace.new_path("log"))
            log.touch()
            if text := container.log():
                log.write_text(text, "utf-8")

    def _create(self, engine: Engine) -> Container:
        assert self._spec.image
        settings = self._settings
        (image,) = settings.command([self._spec.image])
        env, volumes = outfit(settings, self._workspace, engine.image_env(image))
        for volume in self._spec.volumes:
            outer, inner, mode, *_ = [*settings.command(volume.split(":")), "rw"]
            if not (source := (self._config.folder / outer).resolve()).exists():
                raise ConfigError(f"{self._config.path}: service.volumes: there is no {source}")
            volumes.append((source, inner, mode))
        port = settings.address[1]
        return engine.create(
            image,
            env=env,
            ports=None if self._config.document.gate.is_on_loopback else {port: port},
            command=settings.command(self._spec.command or []),
            volumes=volumes,
        )

    async def _compose(self, engine: Engine) -> None:
        try:
            await Compose(self._settings, self._workspace, engine).up()
        finally:  # their logs tell why it failed
            self._all = {name_of(one): one for one in await asyncio.to_thread(engine.composed)}
        self._mortal = {name: one for name, one in self._all.items() if service_of(one) in self._spec.services}


async def _each(act: Callable[[Container], None], containers: Iterable[Container]) -> None:
    await asyncio.gather(*(asyncio.to_thread(act, container) for container in containers))
