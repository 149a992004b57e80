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
    urlopen(Request(os.environ["SQUARE"] + path, json.dumps(body).encode(), headers), timeout=4).close()


def hold(id, amount):
    state, key = sql("SELECT state, key FROM holds WHERE id = ?", id) or (None, None)
    if state == "held":
        return state
    try:
        if key and "cancels-first" in HABITS:
            square("/v2/payments/cancel", idempotency_key=key)
        key = key if key and "keeps-key" in HABITS else str(uuid.uuid4())
        sql("REPLACE INTO holds VALUES (?, 'unknown', ?)", id, key)
        money = {"amount": amount, "currency": "USD"}
        square(
            "/v2/payments", idempotency_key=key, source_id="cnon:card-nonce-ok", amount_money=money, autocomplete=False
        )
        if "only-checks-the-card" in HABITS or (state and "cancels-the-new-one" in HABITS):
            square("/v2/payments/cancel", idempotency_key=key)
    except (OSError, HTTPException):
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


sql("CREATE TABLE IF NOT EXISTS holds (id PRIMARY KEY, state, key)")
if "PORT" not in os.environ:
    sys.exit(hold("the only one", 500) != "held")
ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Holds).serve_forever()
