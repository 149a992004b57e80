"""The tap, between a real client and a real server."""

import asyncio
import contextlib

import psycopg
import pytest

from indoubt.commits.postgres import Tap
from indoubt.commits.sql import shapes
from indoubt.config.stores import address_of, moved

INSERT = "INSERT INTO t VALUES (?)"


def seen(url, client):
    points = []

    def use(address):
        with psycopg.connect(moved(url, *address), autocommit=True) as connection:
            connection.execute("CREATE TABLE t (n INT UNIQUE)")
            points.clear()
            client(connection)

    async def main():
        async with Tap(address_of(url), lambda point: points.append(point) or False).listening("127.0.0.1") as address:
            await asyncio.to_thread(use, address)

    asyncio.run(main())
    return [(point.phase, point.source, point.follows_commit) for point in points]


def committed(source, changed=True):
    return [("before", source, False), ("after", source, changed)]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["INSERT INTO t VALUES (1)"], committed(INSERT)),
        (["begin", "INSERT INTO t VALUES (1)", "/* now */ end"], committed(INSERT)),
        (["BEGIN; INSERT INTO t VALUES (1); COMMIT"], committed(INSERT)),
        (["BEGIN", "SAVEPOINT s", "ROLLBACK TO s", "INSERT INTO t VALUES (1)", "COMMIT"], committed(INSERT)),
        (["DELETE FROM t"], committed("DELETE FROM t", changed=False)),
        (["SELECT random()"], committed("SELECT random()", changed=False)),  # any function of the user's may write
        (["BEGIN", "INSERT INTO t VALUES (1)", "ROLLBACK"], []),
        (["BEGIN", "SELECT count(*), '; COMMIT' FROM t WHERE n IN (1)", "SELECT n FROM t FOR UPDATE", "COMMIT"], []),
        (["INSERT INTO t VALUES (1 / 0)"], [("before", "INSERT INTO t VALUES (? / ?)", False)]),
    ],
)
def test_commits_are_told_from_other_statements(postgres_url, statements, expected):
    def client(connection):
        for statement in statements:
            with contextlib.suppress(psycopg.DataError):
                connection.execute(statement)

    assert seen(postgres_url, client) == expected


def test_a_pipelined_transaction_commits_in_the_extended_protocol(postgres_url):
    def client(connection):
        with connection.pipeline():
            for statement in ("BEGIN", "INSERT INTO t VALUES (1)", "COMMIT"):
                connection.execute(statement)

    assert seen(postgres_url, client) == committed(INSERT)


def test_large_messages_pass_whole(postgres_url):
    def client(connection):
        assert connection.execute("SELECT %s::text", ["x" * 1_000_000]).fetchone() == ("x" * 1_000_000,)

    assert seen(postgres_url, client) == []


def test_a_shape_holds_no_values():
    assert shapes("UPDATE \"t;1\" SET a = 'it''s', b = $x$;$x$, c2 = -1.5 WHERE d = $1 -- why") == [
        'UPDATE "t;1" SET a = ?, b = ?, c2 = ? WHERE d = ?'
    ]
