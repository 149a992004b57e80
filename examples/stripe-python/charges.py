"""Charges through Stripe's Python SDK. An unknown is never resent: retries are refused until a person decides."""

import json
import os
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import stripe

Reply = tuple[int, dict[str, str]]

# Every verdict leads out of `unknown` and nowhere else, so giving one twice changes nothing.
VERDICTS = {"billed": "paid", "not-billed": "failed", "bill-again": "paid_rerun_allowed"}

# Unlike the module-level API, a StripeClient does not retry unless it is told to.
client = stripe.StripeClient(
    os.environ["STRIPE_KEY"],
    base_addresses={"api": "https://" + os.environ.get("STRIPE_HOST", "api.stripe.com")},
)
db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db_lock = threading.Lock()


def sql(statement: str, *args: object) -> list[tuple]:
    with db_lock:
        return db.execute(statement, args).fetchall()


def call_stripe(key: str, amount: int, currency: str) -> str:
    try:
        intent = client.v1.payment_intents.create(
            {
                "amount": amount,
                "currency": currency,
                "payment_method": "pm_card_visa",
                "confirm": True,
                "metadata": {"charge": key},  # what the operator searches the dashboard for
            }
        )
    except stripe.CardError, stripe.InvalidRequestError, stripe.AuthenticationError, stripe.RateLimitError:
        return "failed"
    except stripe.StripeError:  # a lost connection or a 5xx may have charged
        return "unknown"
    return "paid" if intent.status == "succeeded" else "unknown"


def charge(key: str, amount: int, currency: str) -> Reply:
    sql("INSERT OR IGNORE INTO charges VALUES (?, ?, ?, 'new')", key, amount, currency)
    if sql("SELECT amount, currency FROM charges WHERE key = ?", key) != [(amount, currency)]:
        return 422, {"error": "key_reused"}
    # One caller wins this update, and it is on disk before the request leaves.
    if sql(
        "UPDATE charges SET state = 'in_flight'"
        " WHERE key = ? AND state IN ('new', 'failed', 'paid_rerun_allowed') RETURNING key",
        key,
    ):
        state = call_stripe(key, amount, currency)
        sql("UPDATE charges SET state = ? WHERE key = ?", state, key)
        return {"paid": 201, "failed": 402, "unknown": 504}[state], {"state": state}
    _, body = show(key)
    if body["state"] == "unknown":
        return 409, {"error": "unresolved_prior_attempt"}
    return (202 if body["state"] == "in_flight" else 200), body


def show(key: str) -> Reply:
    rows = sql("SELECT state FROM charges WHERE key = ? AND state != 'new'", key)
    return (200, {"state": rows[0][0]}) if rows else (404, {"error": "not_found"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(*show(self.path.removeprefix("/charges/")))

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            body = None
        key = self.headers["Idempotency-Key"]
        match self.path.split("/")[1:], body:
            case ["charges"], {"amount": int(amount), "currency": str(currency)} if key:
                self.reply(*charge(key, amount, currency))
            case ["charges", key, "resolution"], {"verdict": str(verdict)} if verdict in VERDICTS:
                sql("UPDATE charges SET state = ? WHERE key = ? AND state = 'unknown'", VERDICTS[verdict], key)
                self.reply(*show(key))
            case _:
                self.reply(400, {"error": "bad_request"})

    def reply(self, status: int, body: dict[str, str]) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    sql("PRAGMA journal_mode = WAL")
    sql("CREATE TABLE IF NOT EXISTS charges (key TEXT PRIMARY KEY, amount INT, currency TEXT, state TEXT)")
    # This is the only process, so whatever is in flight now was cut short by a crash.
    sql("UPDATE charges SET state = 'unknown' WHERE state = 'in_flight'")
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
