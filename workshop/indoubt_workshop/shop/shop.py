"""A shop that charges cards. Its two versions differ in one thing: what they call a charge with no reply."""

import json
import os
import sqlite3
import sys
import threading
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlencode

NO_REPLY = {"broken": "failed", "fixed": "unknown"}
VERDICTS = {"billed": "paid", "not-billed": "failed", "bill-again": "failed"}

Reply = tuple[int, dict[str, str]]


class Shop:
    def __init__(self, no_reply: str) -> None:
        self.no_reply = no_reply
        self.lock = threading.Lock()
        self.db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
        self.sql("PRAGMA journal_mode = WAL")
        self.sql("CREATE TABLE IF NOT EXISTS charges (id TEXT PRIMARY KEY, amount INT, state TEXT)")
        self.sql("UPDATE charges SET state = ? WHERE state = 'sending'", no_reply)  # cut short by a crash

    def sql(self, statement: str, *values: object) -> list[Any]:
        with self.lock:
            return self.db.execute(statement, values).fetchall()

    def charge(self, id: str, amount: int) -> Reply:
        self.sql("INSERT OR IGNORE INTO charges VALUES (?, ?, 'new')", id, amount)
        if self.sql("SELECT amount FROM charges WHERE id = ?", id) != [(amount,)]:
            return 422, {"error": "key_reused"}
        claim = "UPDATE charges SET state = 'sending' WHERE id = ? AND state IN ('new', 'failed') RETURNING id"
        if self.sql(claim, id):
            self.sql("UPDATE charges SET state = ? WHERE id = ?", self.send(amount), id)
        elif self.show(id)[1] == {"state": "unknown"}:
            return 409, {"error": "unresolved_prior_attempt"}
        return self.show(id)

    def send(self, amount: int) -> str:
        form = urlencode({"amount": amount, "currency": "usd", "payment_method": "pm_card_visa", "confirm": "true"})
        stripe = HTTPConnection(os.environ["STRIPE_ADDRESS"], timeout=5)
        try:
            stripe.request("POST", "/v1/payment_intents", form, {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}"})
            status = stripe.getresponse().status
        except OSError, HTTPException:
            return self.no_reply
        finally:
            stripe.close()
        return "paid" if status == 200 else "failed" if status < 500 else self.no_reply

    def resolve(self, id: str, verdict: str) -> Reply:
        self.sql("UPDATE charges SET state = ? WHERE id = ? AND state = 'unknown'", VERDICTS[verdict], id)
        return self.show(id)

    def show(self, id: str) -> Reply:
        rows = self.sql("SELECT state FROM charges WHERE id = ?", id)
        return (200, {"state": rows[0][0]}) if rows else (404, {"error": "not_found"})


def serve(shop: Shop) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply(*shop.show(self.path.split("/")[2]))

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/charges":
                self.reply(*shop.charge(self.headers["Idempotency-Key"], body["amount"]))
            else:
                self.reply(*shop.resolve(self.path.split("/")[2], body["verdict"]))

        def reply(self, status: int, body: dict[str, str]) -> None:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()


if __name__ == "__main__":
    serve(Shop(NO_REPLY[sys.argv[1]]))
