"""A booth that charges under a stored key, and resends under it on a retry or after a crash. `booth.py PORT`.

It is correct unless DEFECT names one of those below. Each takes a sequence of events to show, or a crowd.
"""

import json
import os
import sqlite3
import sys
import threading
import time
import uuid
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

DEFECT = os.environ["DEFECT"]
CODES = {"failed": 402, "missing": 404, "refused": 409, "conflict": 422}

db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db.row_factory = sqlite3.Row
db_lock = threading.Lock()
locks = {}


def sql(statement, *arguments):
    with db_lock:
        return db.execute(statement, arguments).fetchall()


def lock(key):
    return locks.setdefault(key, threading.Lock())


def load(key):
    return next(iter(sql("SELECT * FROM sales WHERE key = ?", key)), None)


def store(key, state):
    sql("UPDATE sales SET state = ? WHERE key = ?", state, key)
    return state


def open_attempt(key, state):
    sql("UPDATE sales SET state = ?, attempt = ?, born = ? WHERE key = ?", state, uuid.uuid4().hex, time.time(), key)


def is_covered(sale):
    return time.time() < sale["born"] + float(os.environ.get("WINDOW", 24 * 3600))


def charge(key):
    sale = load(key)
    form = {"amount": sale["amount"], "currency": "usd", "confirm": "true", "metadata[sale]": key}
    headers = {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}", "Idempotency-Key": sale["attempt"]}
    request = Request(f"{os.environ['STRIPE_URL']}/v1/payment_intents", urlencode(form).encode(), headers)
    try:
        with urlopen(request, timeout=float(os.environ["TIMEOUT"])) as reply:
            json.load(reply)
        return store(key, "paid")
    except HTTPError as error:
        return store(key, "failed" if error.code == 402 else "unknown")
    except OSError, ValueError, HTTPException:
        return store(key, "unknown")


def submit(key, amount):
    sale = load(key)
    if not sale:
        sql("INSERT INTO sales VALUES (?, ?, 'sending', ?, ?)", key, amount, uuid.uuid4().hex, time.time())
    elif sale["amount"] != amount:
        if DEFECT == "rejection_frees_the_key" and sale["state"] != "paid":
            sql("DELETE FROM sales WHERE key = ?", key)  # so that a caller can correct a rejected request
        return "conflict"
    elif sale["state"] == "paid":
        return "paid"
    elif sale["state"] in ("failed", "allowed"):
        open_attempt(key, sale["state"] if DEFECT == "second_attempt_not_logged" else "sending")
    elif not is_covered(sale):
        return "refused"
    return charge(key)


def resolve(key, verdict):
    sale = load(key)
    if sale and sale["state"] == "unknown":
        store(key, {"applied": "paid", "not_applied": "failed", "rerun": "allowed"}[verdict])
    return status(key)


def status(key):
    state = sale["state"] if (sale := load(key)) else "missing"
    if DEFECT == "sheds_load" and state == "unknown" and len(sql("SELECT 1 FROM sales")) > 3:
        return "failed"
    return {"recovering": "unknown", "allowed": "paid"}.get(state, state)


def recover(key):
    with lock(key):
        sale = load(key)
        if sale and sale["state"] == "unknown" and is_covered(sale):
            store(key, "recovering")
            charge(key)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        _, verb, key = self.path.split("/")
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if verb == "status":
            state = status(key)
        else:
            with lock(key):
                state = submit(key, payload["amount"]) if verb == "submit" else resolve(key, verb)
        self.send_response(CODES.get(state, 200))
        self.end_headers()
        self.wfile.write(json.dumps({"state": state}).encode())


if __name__ == "__main__":
    sql("PRAGMA synchronous = OFF")
    sql("CREATE TABLE IF NOT EXISTS sales (key PRIMARY KEY, amount, state, attempt, born)")
    # A job that took the process down during recovery must not do so for ever.
    given_up = "failed" if DEFECT == "gives_up_after_two_crashes" else "unknown"
    sql("UPDATE sales SET state = ? WHERE state = 'recovering'", given_up)
    for (interrupted,) in sql("UPDATE sales SET state = 'unknown' WHERE state = 'sending' RETURNING key"):
        if os.environ.get("RECOVERS") == "before it listens":
            recover(interrupted)
        else:
            threading.Thread(target=recover, args=[interrupted]).start()
    ThreadingHTTPServer.request_queue_size = 512
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
