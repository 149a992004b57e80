"""The SMTP conversation around a message, by aiosmtpd. What becomes of the message is up to the caller."""

import asyncio
import logging
import ssl
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from weakref import WeakSet

from .profiles.smtp import PROFILE, message_request
from .provider import Provider
from .wire import Reply, Request

# It imports a deprecated name, which would fail a pytest run under `-W error`.
with warnings.catch_warnings(action="ignore"):
    from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session, TLSSetupException

Exchange = Callable[[Request, Callable[[], bool]], Awaitable[Reply | None]]

_log = logging.getLogger(__name__)
# aiosmtpd warns of every unknown command, and of its own use of a deprecated attribute at every login.
logging.getLogger("mail.log").setLevel(logging.ERROR)

_exchanges: set[asyncio.Future[Reply | None]] = set()  # the loop alone would not keep one whose client has left


class SmtpConnection(SMTP):
    line_length_limit = 2**20  # hand-written clients send HTML unfolded, and most servers take it

    def __init__(self, exchange: Exchange, tls: ssl.SSLContext | None) -> None:
        super().__init__(
            _Hooks(exchange, lambda: self._socket is not None),
            hostname="localhost",
            ident="ESMTP indoubt",
            data_size_limit=PROFILE.max_body_bytes,
            enable_SMTPUTF8=True,
            tls_context=tls,
            authenticator=lambda *_: AuthResult(success=True),
            auth_require_tls=False,
            timeout=24 * 3600,  # it also runs while a reply is being held back
            loop=asyncio.get_running_loop(),
        )
        self._socket: asyncio.BaseTransport | None = None

    def hang_up(self) -> None:
        """Close at once, without the farewell that TLS would wait for."""
        if isinstance(self._socket, asyncio.WriteTransport):
            self._socket.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = self._socket or transport  # STARTTLS calls this again, with a wrapper
        super().connection_made(transport)

    def eof_received(self) -> bool | None:
        self._socket = None
        return super().eof_received()

    def connection_lost(self, error: Exception | None) -> None:
        self._socket = None
        super().connection_lost(error)


class _Hooks:
    def __init__(self, exchange: Exchange, connected: Callable[[], bool]) -> None:
        self._exchange = exchange
        self._connected = connected

    async def handle_DATA(self, server: SmtpConnection, session: Session, envelope: Envelope) -> str:
        request = message_request(envelope.mail_from or "", envelope.rcpt_tos, envelope.original_content or b"")
        exchange = asyncio.ensure_future(self._exchange(request, self._connected))
        _exchanges.add(exchange)
        exchange.add_done_callback(_exchanges.discard)
        # aiosmtpd cancels this hook when the client leaves, but the message has arrived all the same.
        reply = await asyncio.shield(exchange)
        if reply is None:
            server.hang_up()
            raise asyncio.CancelledError  # the only way out of a hook that sends nothing
        return f"{reply.status} {' '.join(reply.body.decode(errors='replace').split())}"

    async def handle_exception(self, error: Exception) -> str:
        if not isinstance(error, TLSSetupException | ConnectionError):
            _log.error("The fake smtp failed", exc_info=error)
        return "451 4.3.0 Local error in processing"


def smtp_protocol(exchange: Exchange, tls: ssl.SSLContext | None) -> SmtpConnection:
    """One connection. `exchange` gets each message at its final dot; None from it closes without a reply."""
    return SmtpConnection(exchange, tls)


@asynccontextmanager
async def serve_smtp(provider: Provider, port: int = 0, tls: ssl.SSLContext | None = None) -> AsyncIterator[str]:
    """Serve until the block ends, and yield `smtp://127.0.0.1:PORT`. With `tls` it offers STARTTLS."""
    connections: WeakSet[SmtpConnection] = WeakSet()

    async def exchange(request: Request, connected: Callable[[], bool]) -> Reply:
        return provider.handle(request).reply

    def connect() -> SmtpConnection:
        connections.add(connection := smtp_protocol(exchange, tls))
        return connection

    async with await asyncio.get_running_loop().create_server(connect, "127.0.0.1", port) as server:
        try:
            yield f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            for connection in connections:
                connection.hang_up()
