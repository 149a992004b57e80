"""Places a hold at Square, as a service or as a command. Its habits are the words of HABITS."""

import json
import os
import sqlite3
import sys
import threading
import uuid
from collections import defaultdict
from contextlib import closing
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

HABITS = os.environ["HABITS"].split()
locks = defaultdict(threading.Lock)


def sql(statement, *values):
    with closing(sqlite3.connect(os.environ["DB"], timeout=30, isolation_level=None)) as db:
        return db.execute(statement, values).fetchone()


def square(path, **body):
    headers = {"Authorization": "Bearer test", "Content-Type": "application/json"}
    with urlopen(Request(os.environ["SQUARE"] + path, json.dumps(body).encode(), headers), timeout=4) as reply:
        return json.load(reply)


def authorize(id, amount, earlier):
    if earlier and "cancels-first" in HABITS:
        square("/v2/payments/cancel", idempotency_key=earlier)
    key = earlier if earlier and "keeps-key" in HABITS else str(uuid.uuid4())
    sql("REPLACE INTO holds VALUES (?, 'unknown', ?, NULL)", id, key)
    card = {"source_id": "cnon:card-nonce-ok", "amount_money": {"amount": amount, "currency": "USD"}}
    payment = square("/v2/payments", idempotency_key=key, autocomplete=False, **card)["payment"]["id"]
    if "only-checks-the-card" in HABITS or (earlier and "cancels-the-new-one" in HABITS):
        square("/v2/payments/cancel", idempotency_key=key)
    sql("UPDATE holds SET payment = ? WHERE id = ?", payment, id)
    return payment


def hold(id, amount):
    state, key, payment = sql("SELECT state, key, payment FROM holds WHERE id = ?", id) or (None, None, None)
    try:
        payment = payment or authorize(id, amount, key)
        if state != "held" and "captures" in HABITS:
            square(f"/v2/payments/{payment}/complete")
    except OSError, HTTPException:
        return "unknown"
    sql("UPDATE holds SET state = 'held' WHERE id = ?", id)
    return "held"


class Holds(BaseHTTPRequestHandler):
    def do_POST(self):
        amount = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["amount"]
        with locks[self.path]:
            self.say(hold(self.path, amount))

    def do_GET(self):
        self.say(*sql("SELECT state FROM holds WHERE id = ?", self.path) or ["none"])

    def say(self, state):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"state": state}).encode())


sql("CREATE TABLE IF NOT EXISTS holds (id PRIMARY KEY, state, key, payment)")
if "PORT" not in os.environ:
    sys.exit(hold("the only one", 500) != "held")
ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Holds).serve_forever()
