"""The web side and the job that the Python queues share. An order is `queued` until its job has heard from Stripe."""

import json
import os
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from payments import charge


def _sql(statement, *values):
    with closing(sqlite3.connect(os.environ["DB"], timeout=60, isolation_level=None)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS orders (id PRIMARY KEY, amount, state)")
        return db.execute(statement, values).fetchall()


def add(order, amount):
    """Called once the job is queued: the other way round, a broker that is down would leave an order with no job."""
    _sql("INSERT OR IGNORE INTO orders VALUES (?, ?, 'queued')", order, amount)


def state(order):
    rows = _sql("SELECT state FROM orders WHERE id = ?", order)
    return rows[0][0] if rows else "absent"


def unpaid():
    return _sql("SELECT id, amount FROM orders WHERE state = 'queued'")


def pay(order, amount):
    add(order, amount)  # the web side may have died before it did
    charge(order, amount)
    _sql("UPDATE orders SET state = 'paid' WHERE id = ?", order)


def serve(enqueue):
    class Orders(BaseHTTPRequestHandler):
        def do_POST(self):
            order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if state(order["id"]) == "absent":
                enqueue(order["id"], order["amount"])
                add(order["id"], order["amount"])
            self.answer(order["id"])

        def do_GET(self):
            self.answer(self.path.removeprefix("/orders/"))

        def answer(self, order):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"state": state(order)}).encode())

    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Orders).serve_forever()
