"""The real Toxiproxy server, in front of each of the gate's sockets."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any
from urllib.parse import urlsplit

lazy from toxiproxy.api import APIConsumer  # type: ignore[import-untyped]

from indoubt.config.config import Config
from indoubt.config.stores import netloc
from indoubt.errors import ConfigError, Inconclusive
from indoubt.service.ports import accepts, reserve_port
from indoubt.service.processes import Tree, Workspace, tail
from indoubt.waiting import poll


class Toxiproxy:
    def __init__(self, config: Config, mark: str, host: str, port: int) -> None:
        # toxiproxy-python keeps the address on a class, so each server gets a class of its own.
        self._api: Any = type("Api", (APIConsumer,), {"host": host, "port": port})
        self._config = config
        self._mark = mark
        self._proxies: list[str] = []
        self._stores: dict[str, str] = {}  # apart, so that no toxic meant for a provider touches them

    async def front(self, name: str, upstream: tuple[str, int], port: int | None) -> tuple[str, int]:
        """The address to use in place of `upstream`."""
        key = f"providers.{name}.port" if port else "gate.toxiproxy"
        proxy, address = await self._create((upstream[0], port or 0), upstream, key)
        self._proxies.append(proxy)
        return address

    async def front_store(self, name: str, listen: tuple[str, int], upstream: tuple[str, int]) -> None:
        self._stores[name], _ = await self._create(listen, upstream, f"stores.{name}")

    async def switch_store(self, name: str, reachable: bool) -> None:
        await self._call("post", self._stores[name], {"enabled": reachable})

    async def _create(
        self, listen: tuple[str, int], upstream: tuple[str, int], key: str
    ) -> tuple[str, tuple[str, int]]:
        """The proxy's path in the API, and its address."""
        proxy = f"indoubt-{self._mark}-{len(self._proxies) + len(self._stores)}"
        wanted = {"name": proxy, "listen": netloc(*listen), "upstream": netloc(*upstream)}
        try:
            made = await self._call("post", "/proxies", wanted)
        except Inconclusive as error:
            raise ConfigError(f"{self._config.path}: {key}: {error.reason}") from None
        return f"/proxies/{proxy}", (listen[0], int(made.json()["listen"].rpartition(":")[2]))

    @contextlib.asynccontextmanager
    async def toxic(self, kind: str, attributes: Mapping[str, int], *, dormant: bool = False) -> AsyncIterator[None]:
        """It acts on all that the gate sends, over every connection, old and new."""
        name = f"{kind}-dormant" if dormant else kind
        toxic = {
            "name": name,
            "type": kind,
            "stream": "downstream",
            "toxicity": int(not dormant),
            "attributes": attributes,
        }
        async with contextlib.AsyncExitStack() as added:
            for proxy in self._proxies:
                await self._call("post", f"{proxy}/toxics", toxic)
                added.push_async_callback(self._call, "delete", f"{proxy}/toxics/{name}")
            yield

    @contextlib.asynccontextmanager
    async def down(self) -> AsyncIterator[None]:
        """Connections are closed, and new ones refused."""
        async with contextlib.AsyncExitStack() as disabled:
            for proxy in self._proxies:
                await self._call("post", proxy, {"enabled": False})
                disabled.push_async_callback(self._call, "post", proxy, {"enabled": True})
            yield

    async def close_connections(self) -> None:
        async with self.down():
            pass

    async def remove_fronts(self) -> None:
        for proxy in [*self._proxies, *self._stores.values()]:
            with contextlib.suppress(Inconclusive):
                await self._call("delete", proxy)

    async def _call(self, method: str, path: str, body: object = None) -> Any:
        options = {"json": body, "timeout": 10, "proxies": {"http": "", "all": ""}}  # not through this machine's proxy
        try:
            reply = await asyncio.to_thread(getattr(self._api, method), path, **options)
            reply.raise_for_status()
        except Exception as error:
            detail = getattr(getattr(error, "response", None), "text", "") or type(error).__name__
            raise Inconclusive(f"Toxiproxy at {self._api.host}:{self._api.port} failed: {detail.strip()}") from None
        return reply


@contextlib.asynccontextmanager
async def open_toxiproxy(config: Config, workspace: Workspace) -> AsyncIterator[Toxiproxy]:
    """The server at `gate.toxiproxy`, or else one of our own, which ends with the workspace."""
    if isinstance(url := config.document.gate.toxiproxy, str):
        parts = urlsplit(url)
        server = Toxiproxy(config, workspace.mark, parts.hostname or "", parts.port or 8474)
        try:
            yield server
        finally:
            await server.remove_fronts()
        return
    tree, log = Tree(workspace, "toxiproxy", config.folder), workspace.new_path("log")
    with reserve_port() as claim:
        host, port = claim.getsockname()
        process = await tree.spawn([str(config.toxiproxy_program), "-host", host, "-port", str(port)], {}, log)
        try:
            server = Toxiproxy(config, workspace.mark, host, port)  # its import overlaps the server's start

            async def is_up_or_gone() -> bool:
                return process.returncode is not None or await accepts(host, port)

            if not await poll(is_up_or_gone, 30) or process.returncode is not None:
                raise ConfigError(f"{config.toxiproxy_program} did not start: {tail(log)}")
            yield server
        finally:
            await tree.kill()
