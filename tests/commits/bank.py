"""Grants, settlements and paid calls on SQLite or PostgreSQL: correct, or with what TRAITS names.

With arguments it does one step as a command, and otherwise serves them.
"""

import json
import os
import sqlite3
import sys
import threading
import time
import uuid
from contextlib import contextmanager

TRAITS, DB = os.environ["TRAITS"].split(), os.environ["DB"]
lock = threading.RLock()
unwritten = set()

if DB.startswith("postgresql"):
    import psycopg

    db = psycopg.connect(DB, autocommit=True)
    cursor = psycopg.ClientCursor(db) if "simple" in TRAITS else db.cursor()
else:
    db = sqlite3.connect(DB, isolation_level=None, check_same_thread=False)
    db.execute(f"PRAGMA journal_mode = {next((mode for mode in ('delete', 'persist') if mode in TRAITS), 'wal')}")
    db.execute(f"PRAGMA synchronous = {'OFF' if 'unsynced' in TRAITS else 'FULL'}")
    cursor = db.cursor()


def sql(statement, *values):
    with lock:
        if DB.startswith("postgresql"):
            cursor.execute(statement.replace("?", "%s"), values, **({"prepare": True} if "prepared" in TRAITS else {}))
        else:
            cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def transaction(unless=""):
    with lock:
        sql("SELECT 1" if unless in TRAITS else "BEGIN")
        yield
        sql("SELECT 1" if unless in TRAITS else "COMMIT")


def move(thing, old, new):
    return bool(sql("UPDATE things SET state = ? WHERE id = ? AND state = ? RETURNING id", new, thing, old))


def state_of(thing):
    return next(iter(sql("SELECT state FROM things WHERE id = ?", thing)), [None])[0]


def call_provider(amount):
    from urllib.request import Request, urlopen

    body = f"amount={amount}&currency=usd&source=tok_visa".encode()
    headers = {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}"}
    return json.load(urlopen(Request(f"{os.environ['STRIPE_URL']}/v1/charges", body, headers)))["id"]


def issue(thing, amount):
    thing = thing or uuid.uuid4().hex
    sql("INSERT INTO things VALUES (?, ?, 'new', '') ON CONFLICT DO NOTHING", thing, amount)
    return 200, {"id": thing}


def consume(grant, amount):
    if "acts_first" in TRAITS and state_of(grant) == "new":
        call_provider(amount)
    if "answers_first" in TRAITS and state_of(grant) == "new":
        threading.Timer(0.01, move, (grant, "new", "used")).start()
        return 200, {}
    if "writes_behind" in TRAITS and state_of(grant) == "new" and grant not in unwritten:
        unwritten.add(grant)
        threading.Timer(60, move, (grant, "new", "used")).start()
        return 200, {}
    if grant in unwritten:
        return 409, {}
    if "two_phases" in TRAITS:
        if move(grant, "new", "using"):
            return 200, move(grant, "using", "used")
        return (500 if state_of(grant) == "using" else 409), {}
    return (200 if move(grant, "new", "used") else 409), {}


def reserve(_, amount):
    with transaction():
        sql("UPDATE books SET reserved = reserved + ?", amount)
        return issue(None, amount)


def settle(reservation, amount):
    if "finishes_later" in TRAITS:
        with transaction():
            if move(reservation, "new", "half"):
                sql("UPDATE books SET spent = spent + ?", amount)
        return recover()
    if "releases_first" in TRAITS:
        release(reservation, amount)
    if "marks_last" in TRAITS and state_of(reservation) == "new":
        sql("UPDATE books SET spent = spent + ?, entries = entries + 1, reserved = reserved - ?", amount, amount)
        move(reservation, "new", "settled")
    with transaction(unless="torn"):
        release(reservation, amount, in_transaction=True)
        if move(reservation, "released", "settled"):
            sql("UPDATE books SET spent = spent + ?, entries = entries + 1", amount)
    return 200, {}


def release(reservation, amount, in_transaction=False):
    with lock if in_transaction else transaction():
        if move(reservation, "new", "released"):
            sql("UPDATE books SET reserved = reserved - ?", amount)


def balance(*_):
    return 200, dict(zip(("spent", "reserved", "rows"), sql("SELECT * FROM books")[0], strict=True))


def recover(*_):
    for thing, amount in sql("SELECT id, amount FROM things WHERE state = 'half'"):
        with transaction():
            move(thing, "half", "settled")
            sql("UPDATE books SET entries = entries + 1, reserved = reserved - ?", amount)
    return 200, {}


def pay(order, amount):
    issue(order, amount)
    if move(order, "new", "sent") or ("calls_again" in TRAITS and state_of(order) == "answered"):
        receipt = call_provider(amount)
        if "saves_late" in TRAITS:
            sql("UPDATE things SET reply = 'came' WHERE id = ?", order)
        sql("UPDATE things SET state = 'answered', reply = ? WHERE id = ?", receipt, order)
    move(order, "answered", "paid")
    return show(order)


def show(order, *_):
    state = state_of(order)
    return (200 if state else 404), {"state": "paid" if state == "paid" else "unknown"}


def beat():
    while True:
        sql("UPDATE pulse SET beats = beats + 1")
        time.sleep(0.03)


def serve():
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            _, verb, thing, amount = self.path.split("/")
            status, body = globals()[verb](thing, int(amount))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    if "reclaims" in TRAITS:
        for thing, amount in sql("SELECT id, amount FROM things"):
            release(thing, amount)
    if "beats" in TRAITS:
        threading.Thread(target=beat, daemon=True).start()
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


with transaction():
    sql("CREATE TABLE IF NOT EXISTS things (id TEXT PRIMARY KEY, amount INT, state TEXT, reply TEXT)")
    sql("CREATE TABLE IF NOT EXISTS books AS SELECT 0 AS spent, 0 AS reserved, 0 AS entries")
    sql("CREATE TABLE IF NOT EXISTS pulse AS SELECT 0 AS beats")
if sys.argv[1:]:
    status, body = globals()[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
    print(json.dumps(body))
    sys.exit({200: 0, 409: 9}.get(status, 1))
serve()
