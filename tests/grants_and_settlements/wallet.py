"""Grants and settlements on SQLite: correct, or with the one flaw that FLAW names."""

import json
import os
import sqlite3
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FLAW = os.environ["FLAW"]
db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db.executescript("""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS things (id INTEGER PRIMARY KEY, amount INT, used INT DEFAULT 0);
    CREATE TABLE IF NOT EXISTS books AS SELECT 0 spent, 0 reserved, 0 rows;
""")
lock = threading.RLock()
remembered = set()


def sql(statement, *values):
    with lock:
        return db.execute(statement, values).fetchall()


def claim(thing, payload):
    if FLAW in ("in_memory", "by_payload"):
        with lock:
            mark = (thing, payload) if FLAW == "by_payload" else thing
            fresh = mark not in remembered and not (
                FLAW == "by_payload" and sql("SELECT 1 FROM things WHERE id = ? AND used = ?", thing, payload)
            )
            remembered.add(mark)
            sql("UPDATE things SET used = ? WHERE id = ?", payload, thing)
            return fresh
    if FLAW == "check_then_act":
        ((used,),) = sql("SELECT used FROM things WHERE id = ?", thing)
        time.sleep(0.02 * (not used))  # the work between the check and the update
        sql("UPDATE things SET used = 1 WHERE id = ?", thing)
        return not used
    return (
        bool(sql("UPDATE things SET used = 1 WHERE id = ? AND NOT used RETURNING id", thing)) or FLAW == "never_spent"
    )


def issue(_, amount):
    return 201, {"id": sql("INSERT INTO things (amount) VALUES (?) RETURNING id", amount)[0][0]}


def consume(grant, amount):
    if claim(grant, amount):
        return 200, {}
    return {"replay_500": (500, {}), "replay_400": (400, {"code": "bad"})}.get(FLAW, (409, {"code": "replay"}))


def reserve(_, amount):
    if FLAW == "small_budget" and sql(
        "SELECT 1 FROM books WHERE amount < 100 AND rows > 300".replace("amount", "?"), amount
    ):
        return 402, {}
    sql("UPDATE books SET reserved = reserved + ?", amount)
    return issue(None, amount)


def settle(reservation, amount):
    ((held,),) = sql("SELECT amount FROM things WHERE id = ?", reservation)
    if amount > held + {"no_tolerance": 0, "wide_tolerance": 2}.get(FLAW, 1):
        sql("UPDATE books SET reserved = reserved + ?", (amount - held) * (FLAW == "tops_up"))
        return 422, {}
    if not claim(reservation, amount):
        return (409 if FLAW == "repeat_refused" else 200), {}
    if FLAW == "merges_equals" and len(sql("SELECT 1 FROM things WHERE used AND amount = ?", held)) > 1:
        return 200, {}
    released = {"never_releases": 0, "releases_settled": amount}.get(FLAW, held)
    sql("UPDATE books SET reserved = reserved - ?, rows = rows + ?", released, int(FLAW != "no_row"))
    if FLAW == "lost_update":
        ((spent,),) = sql("SELECT spent FROM books")
        time.sleep(0.002)
        sql("UPDATE books SET spent = ?", spent + amount)
    else:
        sql("UPDATE books SET spent = spent + ?", amount)
    return 200, {}


def balance(*_):
    return 200, dict(zip(("spent", "reserved", "rows"), sql("SELECT * FROM books")[0], strict=True))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        _, verb, thing = self.path.split("/")
        amount = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}").get("amount")
        if FLAW == "check_then_act" or FLAW == "lost_update":
            status, body = globals()[verb](thing, amount)
        else:
            with lock:
                status, body = globals()[verb](thing, amount)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
