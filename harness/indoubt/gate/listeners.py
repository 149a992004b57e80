"""The gate's sockets. They are bound before mitmproxy is imported, so the service can boot meanwhile."""

import asyncio
from collections.abc import Callable
from functools import partial

from indoubt.config.config import Config
from indoubt.errors import ConfigError
from indoubt.gate.switchboard import Switchboard
from indoubt_providers import Reply, Request


class Listeners:
    def __init__(self) -> None:
        self.board: Switchboard | None = None
        self.addresses: dict[str, tuple[str, int]] = {}
        self._servers: list[asyncio.Server] = []
        self._connections: dict[asyncio.StreamWriter, asyncio.Task[None] | None] = {}

    async def listen(self, config: Config, provider: str) -> None:
        port = config.providers[provider].port
        try:
            server = await asyncio.start_server(
                partial(self._serve, provider), config.document.gate.listen, port or 0, backlog=1024
            )
        except OSError as error:
            key = f"providers.{provider}.port" if port else "gate.listen"
            raise ConfigError(f"{config.path}: {key}: cannot listen there: {error.strerror}") from None
        self._servers.append(server)
        self.addresses[provider] = server.sockets[0].getsockname()

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for writer in self._connections:
            writer.close()
        if tasks := [task for task in self._connections.values() if task]:
            await asyncio.wait(tasks, timeout=1)

    async def _serve(self, provider: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from indoubt.gate.mitm import HttpConnection

        self._connections[writer] = asyncio.current_task()
        try:
            await HttpConnection(reader, writer, partial(self._exchange, provider)).handle_client()
        finally:
            del self._connections[writer]

    async def _exchange(self, provider: str, request: Request, connected: Callable[[], bool]) -> Reply | None:
        return await self.board.exchange(provider, request, connected) if self.board else None
