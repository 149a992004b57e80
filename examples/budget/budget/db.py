"""PostgreSQL, behind a small pool."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from psycopg import AsyncConnection
from psycopg.rows import dict_row

Row = dict[str, Any]

NAMESPACE = os.environ.get("BUDGET_NAMESPACE", "budget")  # the schema here, and the prefix of keys in Redis

_idle: list[AsyncConnection[Row]] = []
_slots = asyncio.Semaphore(4)


class Session:
    def __init__(self, connection: AsyncConnection[Row]) -> None:
        self._connection = connection

    async def all(self, statement: str, *values: object) -> list[Row]:
        cursor = await self._connection.execute(statement, values or None)
        return await cursor.fetchall() if cursor.description else []

    async def one(self, statement: str, *values: object) -> Row:
        """Empty if there is no row."""
        return next(iter(await self.all(statement, *values)), {})

    run = one


@asynccontextmanager
async def _borrowed() -> AsyncIterator[AsyncConnection[Row]]:
    async with _slots:
        connection = _idle.pop() if _idle else await _connect()
        try:
            yield connection
        finally:
            if not connection.closed:
                _idle.append(connection)


async def _connect() -> AsyncConnection[Row]:
    return await AsyncConnection.connect(
        os.environ["DATABASE_URL"], autocommit=True, row_factory=dict_row, options=f"-c search_path={NAMESPACE}"
    )


@asynccontextmanager
async def transaction() -> AsyncIterator[Session]:
    async with _borrowed() as connection, connection.transaction():
        yield Session(connection)


async def query(statement: str, *values: object) -> list[Row]:
    """A statement that is its own transaction."""
    async with _borrowed() as connection:
        return await Session(connection).all(statement, *values)


async def one(statement: str, *values: object) -> Row:
    return next(iter(await query(statement, *values)), {})
