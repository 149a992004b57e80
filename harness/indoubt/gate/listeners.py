"""The gate's sockets. They are bound before mitmproxy is imported, so the service can boot meanwhile."""

import asyncio
import socket
from collections.abc import Callable
from functools import partial

from indoubt.config.config import Config
from indoubt.errors import ConfigError
from indoubt.gate.switchboard import Switchboard
from indoubt_providers import Reply, Request


class Listeners:
    def __init__(self, config: Config) -> None:
        self.board: Switchboard | None = None
        self._sockets: dict[str, socket.socket] = {}
        self._servers: list[asyncio.Server] = []
        self._connections: dict[asyncio.StreamWriter, asyncio.Task[None] | None] = {}
        host = config.document.gate.listen
        for name, provider in config.providers.items():
            try:
                self._sockets[name] = socket.create_server((host, provider.port or 0), backlog=1024)
            except OSError as error:
                for bound in self._sockets.values():
                    bound.close()
                key = f"providers.{name}.port" if provider.port else "gate.listen"
                raise ConfigError(f"{config.path}: {key}: cannot listen there: {error.strerror}") from None
        self.addresses: dict[str, tuple[str, int]] = {name: sock.getsockname() for name, sock in self._sockets.items()}

    async def open(self) -> None:
        for name, sock in self._sockets.items():
            self._servers.append(await asyncio.start_server(partial(self._serve, name), sock=sock, backlog=1024))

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
