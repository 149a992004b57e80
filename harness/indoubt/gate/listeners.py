"""The gate's sockets. They are bound before mitmproxy is imported, so the service can boot meanwhile."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import cached_property, partial
from typing import Any

from indoubt.config.config import GATE, Config
from indoubt.errors import ConfigError
from indoubt.gate.authority import Authority
from indoubt.gate.hosts import LOOPBACK, Hosts
from indoubt.gate.switchboard import Switchboard
from indoubt.history.events import Barred
from indoubt_providers import Reply, Request
lazy from indoubt.gate.mitm import HttpConnection
lazy from indoubt_providers.smtp_server import smtp_protocol

Serve = Callable[[socket.socket], Coroutine[Any, Any, None]]

_MOST_BARRED = 20


class Listeners:
    def __init__(self) -> None:
        self.board: Switchboard | None = None
        self.addresses: dict[str, tuple[str, int]] = {}  # by provider, and GATE for the proxy
        self.hosts = Hosts()
        self.accepting = asyncio.Event()  # cleared while a toxic is on, so that it hits no new connection
        self.accepting.set()
        self._acceptors: dict[asyncio.Task[None], tuple[socket.socket, Serve]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._transports: set[asyncio.BaseTransport] = set()
        self._trusting: set[str] = set()
        self._barred: set[str] = set()

    @cached_property
    def authority(self) -> Authority:
        return Authority()

    async def listen(self, config: Config, provider: str, *, behind_front: bool = False) -> None:
        """`behind_front` leaves the provider's fixed port to Toxiproxy."""
        table, profile = config.providers[provider], config.profile(provider)
        serve: Serve = partial(self._serve_http, provider)
        if profile.protocol == "smtp":
            serve = partial(self._serve_smtp, provider, self.authority.server_context(config.document.gate.listen))
        else:
            self.hosts.faked[provider] = profile.hosts if table.hosts is None else table.hosts
        self._bind(config, provider, None if behind_front else table.port, serve)

    async def listen_as_proxy(self, config: Config) -> None:
        gate = config.document.gate
        # On another address, passing loopback through would open this machine's own ports to the network.
        self.hosts.allowed = [*gate.allow_hosts, *(LOOPBACK if gate.listen in LOOPBACK else ())]
        self._bind(config, GATE, None, partial(self._serve_http, None))

    async def close(self) -> None:
        for acceptor in self._acceptors:
            acceptor.cancel()
        await asyncio.gather(*self._acceptors, return_exceptions=True)
        for listening, _ in self._acceptors.values():
            listening.close()
        self._acceptors.clear()
        for transport in self._transports:
            transport.close()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    @asynccontextmanager
    async def down(self) -> AsyncIterator[None]:
        """Connections are closed, and new ones refused."""
        served = [(listening.getsockname(), serve) for listening, serve in self._acceptors.values()]
        await self.close()
        try:
            yield
        finally:
            for address, serve in served:
                self._listen_on(address, serve)

    async def exchange(self, provider: str, request: Request, connected: Callable[[], bool]) -> Reply | None:
        await self.accepting.wait()
        return await self.board.exchange(provider, request, connected) if self.board else None

    def bar(self, host: str, reason: str) -> None:
        if self.board and host not in self._barred and len(self._barred) < _MOST_BARRED:
            self._barred.add(host)
            self.board.history.record(Barred(reason=reason))

    def handshake_ended(self, host: str, *, trusted: bool) -> None:
        if trusted:
            self._trusting.add(host)
        elif host not in self._trusting:  # otherwise it was a kill, in the middle of a handshake
            self.bar(
                host, f"The service broke off TLS to {host}. If it has its own list of CAs, add {{gate.ca}} to it."
            )

    def _bind(self, config: Config, name: str, port: int | None, serve: Serve) -> None:
        try:
            self.addresses[name] = self._listen_on((config.document.gate.listen, port or 0), serve)
        except OSError as error:
            key = f"providers.{name}.port" if port else "gate.listen"
            raise ConfigError(f"{config.path}: {key}: cannot listen there: {error.strerror}") from None

    def _listen_on(self, address: tuple[str, int], serve: Serve) -> tuple[str, int]:
        listening = socket.create_server(address, backlog=1024)
        listening.setblocking(False)
        self._acceptors[asyncio.create_task(self._accept(listening, serve))] = listening, serve
        return address[0], listening.getsockname()[1]

    async def _accept(self, listening: socket.socket, serve: Serve) -> None:
        while True:
            try:
                accepted, _ = await asyncio.get_running_loop().sock_accept(listening)
            except OSError:  # the client has gone already, or we are out of file descriptors for now
                await asyncio.sleep(0.01)
                continue
            await self.accepting.wait()
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._tasks.add(task := asyncio.create_task(serve(accepted)))
            task.add_done_callback(self._tasks.discard)

    async def _serve_http(self, provider: str | None, accepted: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=accepted)
        self._transports.add(writer.transport)
        try:
            await HttpConnection(reader, writer, self, provider).handle_client()
        finally:
            self._transports.discard(writer.transport)
            writer.close()

    async def _serve_smtp(self, provider: str, tls: Any, accepted: socket.socket) -> None:
        session = partial(smtp_protocol, partial(self.exchange, provider), tls)
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(session, accepted)
        self._transports = {other for other in self._transports if not other.is_closing()} | {transport}
