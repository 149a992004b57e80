"""The queue: one table, shared by the web process and the worker."""

import os
import sqlite3
from contextlib import closing


def sql(statement: str, *args: object) -> list[sqlite3.Row]:
    with closing(sqlite3.connect(os.environ["DB"], isolation_level=None, timeout=30)) as db:
        db.row_factory = sqlite3.Row
        return db.execute(statement, args).fetchall()


if __name__ == "__main__":
    sql("""CREATE TABLE IF NOT EXISTS jobs (
        id TEXT PRIMARY KEY, recipient TEXT, body TEXT,
        stage TEXT DEFAULT 'waiting',  -- then dispatched, then done, dropped or rejected
        copy INT DEFAULT 1,            -- part of the provider key; only an operator raises it
        tries INT DEFAULT 0, first_try REAL, leased_until REAL DEFAULT 0)""")
