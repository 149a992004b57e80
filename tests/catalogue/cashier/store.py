"""The cashier's traits, and its database: SQLite, or PostgreSQL on one connection."""

import os
import sqlite3
import threading
from contextlib import contextmanager

DB = os.environ["DB"]
_lock = threading.RLock()
_db = None


class StoreAway(Exception):
    pass


def has(trait):
    return trait in os.environ["TRAITS"].split()


def _execute(statement, values):
    global _db
    if not DB.startswith("postgresql"):
        if not _db:
            _db = sqlite3.connect(DB, timeout=30, isolation_level=None, check_same_thread=False)
            _db.execute("PRAGMA synchronous = OFF")
        return _db.execute(statement.replace("BEGIN", "BEGIN IMMEDIATE"), values)
    import psycopg

    try:
        if not _db or (_db.closed and not has("never_reconnects")):
            _db = psycopg.connect(DB, autocommit=True)
        return _db.execute(statement.replace("?", "%s"), values)
    except psycopg.OperationalError as error:
        if has("dies_with_store"):
            os._exit(1)
        raise StoreAway from error


def sql(statement, *values):
    with _lock:
        cursor = _execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def transaction():
    with _lock:
        sql("BEGIN")
        yield
        sql("COMMIT")


with transaction():
    sql("""CREATE TABLE IF NOT EXISTS sales
        (id TEXT PRIMARY KEY, amount INT, state TEXT, attempt INT DEFAULT 0, declines INT DEFAULT 0, since FLOAT)""")
    sql("CREATE TABLE IF NOT EXISTS grants (id TEXT PRIMARY KEY, amount INT, state TEXT)")
    sql("CREATE TABLE IF NOT EXISTS books AS SELECT 10000000 AS available, 0 AS held, 0 AS points")
