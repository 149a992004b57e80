"""The till's records. Every change is one conditional statement, so copies that overlap have one winner."""

import json
import os
import sqlite3
import threading
import time
from types import SimpleNamespace

_db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False, timeout=30)
_db.row_factory = sqlite3.Row
_lock = threading.Lock()
skew = 0.0  # what the clock step has added


def now():
    return time.time() + skew


def _sql(statement, *arguments):
    with _lock:
        return _db.execute(statement, arguments).fetchall()


_sql("PRAGMA synchronous = OFF")  # a killed process loses nothing that the system has been given
_sql("CREATE TABLE IF NOT EXISTS sales (key PRIMARY KEY, payload, state, attempt, pid, moved, receipt, born)")


def add(key, payload):
    statement = "INSERT OR IGNORE INTO sales VALUES (?, ?, 'new', 0, 0, 0, 0, ?) RETURNING key"
    return bool(_sql(statement, key, json.dumps(payload), now()))


def sales(where="1", *arguments):
    rows = _sql(f"SELECT * FROM sales WHERE {where}", *arguments)
    return [SimpleNamespace(**{**row, "payload": json.loads(row["payload"])}) for row in rows]


def get(key):
    return next(iter(sales("key = ?", key)), None)


def move(key, sources, target, new_attempt=False):
    """`sources` is a list of states in one string, or "*" for any."""
    statement = (
        "UPDATE sales SET state = ?, attempt = attempt + ?, pid = ?, moved = ?"
        " WHERE key = ? AND (? = '*' OR instr(?, ' ' || state || ' ')) RETURNING key"
    )
    return bool(_sql(statement, target, new_attempt, os.getpid(), time.time(), key, sources, f" {sources} "))


def set_payload(key, payload):
    _sql("UPDATE sales SET payload = ? WHERE key = ?", json.dumps(payload), key)


def claim_receipt(key):
    return bool(_sql("UPDATE sales SET receipt = 1 WHERE key = ? AND NOT receipt RETURNING key", key))


def forget(key):
    _sql("DELETE FROM sales WHERE key = ?", key)
