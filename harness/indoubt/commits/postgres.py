"""A proxy that follows PostgreSQL's wire protocol, and can hold a commit or the news of it."""

import asyncio
import contextlib
import re
import struct
from collections import deque
from collections.abc import AsyncIterator, Iterator

from indoubt.commits.points import Holds, Point
from indoubt.commits.sql import Transaction, shapes

_ASKS_TO_ENCRYPT = (struct.pack(">I", 80877103), struct.pack(">I", 80877104))  # SSL, GSSAPI
_CHANGED_ROWS = re.compile(rb"(INSERT \d+|UPDATE|DELETE|MERGE|COPY) [1-9]")
_LONGEST_STARTUP = 10_000
_CHUNK = 65536

Message = tuple[bytes, bytes]  # its type and its body


class Tap:
    def __init__(self, upstream: tuple[str, int], holds: Holds) -> None:
        self._upstream = upstream
        self._holds = holds
        self._sessions: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def listening(self, host: str) -> AsyncIterator[tuple[str, int]]:
        server = await asyncio.start_server(self._accept, host, 0)
        try:
            yield host, server.sockets[0].getsockname()[1]
        finally:
            server.close()
            for session in self._sessions:
                session.cancel()
            await asyncio.gather(*self._sessions, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._sessions.add(session := asyncio.create_task(self._serve(reader, writer)))
        session.add_done_callback(self._sessions.discard)

    async def _serve(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as stack:
            stack.callback(to_client.close)
            startup = await _plain_startup(from_client, to_client)
            from_server, to_server = await asyncio.open_connection(*self._upstream)
            stack.callback(to_server.close)
            to_server.write(startup)
            session = _Session(self._holds)
            stack.callback(session.end)
            answering = asyncio.create_task(session.relay(from_server, to_client, from_client=False))
            stack.callback(answering.cancel)
            answering.add_done_callback(lambda _: to_client.close())
            await session.relay(from_client, to_server, from_client=True)


async def _plain_startup(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bytes:
    """Declines encryption, which a client that only prefers it does without."""
    while True:
        head = await reader.readexactly(4)
        if not 8 <= (length := int.from_bytes(head)) <= _LONGEST_STARTUP:
            raise EOFError
        if (body := await reader.readexactly(length - 4)) not in _ASKS_TO_ENCRYPT:
            return head + body
        writer.write(b"N")


class _Session:
    def __init__(self, holds: Holds) -> None:
        self._holds = holds
        self._is_held = self._has_ended = False
        self._statements: dict[bytes, list[str]] = {}
        self._portals: dict[bytes, list[str]] = {}
        self._transaction = Transaction()
        self._committing: list[str] = []  # the writes that the batch being sent commits
        self._batches: deque[list[str]] = deque()  # those of each batch that awaits its ReadyForQuery
        self._executing = self._sync_is_spare = False
        self._changed_rows = self._failed = False

    def end(self) -> None:
        self._has_ended = True

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, from_client: bool) -> None:
        """A held session goes on reading, to see the client leave, and passes nothing on."""
        follow, unread = self._sent if from_client else self._answered, bytearray()
        with contextlib.suppress(OSError):
            while chunk := await reader.read(_CHUNK):
                unread += chunk
                for kind, body in _whole_messages(unread):
                    self._is_held = self._is_held or any(map(self._holds, follow(kind, body)))
                if not self._is_held:
                    writer.write(chunk)
                    await writer.drain()

    def _sent(self, kind: bytes, body: bytes) -> Iterator[Point]:
        first, second, *_ = [*body.split(b"\0", 2), b""]
        committed: list[str] = []
        if kind == b"P":
            self._statements[first] = shapes(second.decode(errors="replace"))
        elif kind == b"B":
            self._portals[first] = self._statements.get(second, [])
        elif kind in (b"Q", b"E"):
            self._executing = kind == b"E"
            for shape in self._portals.get(first, []) if self._executing else shapes(first.decode(errors="replace")):
                committed += self._transaction.run(shape)
        elif kind in (b"c", b"f"):  # the server ignored the Sync that followed the Execute of this COPY
            self._sync_is_spare = self._executing
        ends_batch = kind in (b"Q", b"F") or (kind == b"S" and not self._sync_is_spare)
        self._sync_is_spare &= kind != b"S"
        if ends_batch:
            committed += self._transaction.end_batch()
        self._committing += committed
        if ends_batch:
            self._batches.append(self._committing)
            self._committing = []
        if committed:
            yield self._point("before", committed, follows_commit=False)

    def _answered(self, kind: bytes, body: bytes) -> Iterator[Point]:
        if kind == b"C":
            self._changed_rows |= bool(_CHANGED_ROWS.match(body))
        self._failed |= kind == b"E" or (kind, body) == (b"C", b"ROLLBACK\0")
        if kind != b"Z":
            return
        writes = self._batches.popleft() if self._batches else []
        changed, failed, self._failed = self._changed_rows, self._failed, False
        self._changed_rows &= body != b"I" and not writes
        if not self._batches and not self._committing:  # an error may have kept a BEGIN or a COMMIT from running
            self._transaction.is_open = body != b"I"
        if writes and not failed:
            yield self._point("after", writes, follows_commit=changed)

    def _point(self, phase: str, writes: list[str], follows_commit: bool) -> Point:
        source = "; ".join(dict.fromkeys(writes))
        return Point(f"{phase} the commit of {source}", source, phase, follows_commit, lambda: not self._has_ended)


def _whole_messages(unread: bytearray) -> Iterator[Message]:
    while len(unread) >= 5 and len(unread) > (length := int.from_bytes(unread[1:5])):
        message = bytes(unread[:1]), bytes(unread[5 : 1 + length])
        del unread[: 1 + length]
        yield message
