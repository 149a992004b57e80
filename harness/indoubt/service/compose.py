"""Bringing up a Compose file as a project of the run's own, with the user's Compose client."""

import asyncio
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from indoubt.errors import ConfigError, nearest
from indoubt.service.engine import Container, Engine
from indoubt.service.outfit import outfit, stated_variables
from indoubt.service.processes import Tree, Workspace
from indoubt.service.settings import Settings

_VERSION_LIMIT = 60.0
_SERVICE_LABEL = "com.docker.compose.service"
_NUMBER_LABEL = "com.docker.compose.container-number"


def service_of(container: Container) -> str:
    return container.labels[_SERVICE_LABEL]


def name_of(container: Container) -> str:
    return f"{service_of(container)}-{container.labels.get(_NUMBER_LABEL, '1')}".removesuffix("-1")


class Compose:
    """Not testcontainers' DockerCompose, whose client takes no variables and could outlive the harness."""

    def __init__(self, settings: Settings, workspace: Workspace, engine: Engine) -> None:
        self._settings = settings
        self._config = config = settings.config
        self._workspace = workspace
        self._engine = engine
        self._tree = Tree(workspace, "support", config.folder)
        # With no proxy variables: the client may have to pull and build.
        self._env = {**config.environ, **stated_variables(settings)}
        if engine.host:
            self._env["DOCKER_HOST"] = engine.host

    async def up(self) -> None:
        assert self._config.service.compose
        command = [*await self._client(), "-p", self._engine.project, "-f", self._config.service.compose]
        # Made once as written, so that the engine tells what each service has and no YAML need be read here.
        await self._run([*command, "up", "--no-start", "--build"])
        override = self._override(await asyncio.to_thread(self._engine.composed))
        await self._run([*command, "-f", str(override), "up", "--detach"])

    def _override(self, containers: list[Container]) -> Path:
        made = {service_of(container): container for container in containers}
        services: dict[str, Any] = {}
        for name in self._config.service.services:
            self._check(name, made)
            env, volumes = outfit(self._settings, self._workspace, made[name].env, made)
            mounts = [":".join(map(str, volume)) for volume in volumes]
            services[name] = {"environment": env, "volumes": mounts, "restart": "no"}
        file = self._workspace.new_path("compose.json")
        file.write_text(json.dumps({"services": services}, ensure_ascii=False).replace("$", "$$"), "utf-8")
        return file

    def _check(self, name: str, made: Mapping[str, Container]) -> None:
        config = self._config
        where = f"{config.path}: service.services"
        if name not in made:
            raise ConfigError(f"{where}: {config.service.compose} starts no `{name}`; {nearest(name, made)}")
        if config.document.gate.is_on_loopback and not made[name].is_on_host_network:
            raise ConfigError(
                f"{where}: `{name}` cannot reach the fakes on loopback; give it `network_mode: host`, "
                "or set `listen` under [gate] to an address of this machine that containers reach"
            )

    async def _client(self) -> list[str]:
        for client in (["docker", "compose"], ["docker-compose"]):
            if shutil.which(client[0], path=self._env.get("PATH")):
                status, _, _ = await self._tree.run([*client, "version"], self._env, _VERSION_LIMIT)
                if status == 0:
                    return client
        raise ConfigError(f"{self._config.path}: service.compose: install `docker compose` or `docker-compose`")

    async def _run(self, arguments: list[str]) -> None:
        await self._tree.must_run("The service did not start: Compose", arguments, self._env)
