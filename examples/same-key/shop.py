"""A shop that settles doubt by sending the same request under the same key until it hears an answer."""

import json
import os
import sqlite3
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

import stripe

Reply = tuple[int, dict[str, object]]

intents = stripe.StripeClient(
    os.environ["STRIPE_KEY"],
    base_addresses={"api": os.environ["STRIPE_URL"]},
    http_client=stripe.RequestsClient(timeout=5),
).v1.payment_intents
db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db.row_factory = sqlite3.Row
db_lock = threading.Lock()
order_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


def sql(statement: str, *args: object) -> list[sqlite3.Row]:
    with db_lock:
        return db.execute(statement, args).fetchall()


def load(number: int) -> sqlite3.Row:
    return sql("SELECT * FROM orders WHERE number = ?", number)[0]


def save(number: int, **fields: object) -> None:
    sql(
        f"UPDATE orders SET {', '.join(f'{f} = ?' for f in fields)} WHERE number = ?",
        *fields.values(),
        number,
    )


def collect(order: sqlite3.Row) -> None:
    key, intent = f"{order['ref']}-{order['reruns']}", order["intent"]
    if intent is None:
        params = json.loads(order["price"]) | {"payment_method": "pm_card_visa"}
        params["metadata"] = {"order": order["number"]}
        intent = intents.create(params, {"idempotency_key": f"{key}-create"}).id
        # An intent can succeed only once, so from here on even an expired key cannot charge twice.
        save(order["number"], intent=intent)
    try:
        status = intents.confirm(intent, options={"idempotency_key": f"{key}-confirm"}).status
    except stripe.CardError:
        save(order["number"], payment="declined")
        return
    except stripe.InvalidRequestError:  # the key has expired and the intent has moved on
        status = intents.retrieve(intent).status
    if status == "succeeded":
        save(order["number"], payment="settled")


def send_receipt(order: sqlite3.Row) -> None:
    first_try = order["receipt_at"] or time.time()
    if time.time() - first_try > float(os.environ["RESEND_WINDOW"]) / 2:
        save(order["number"], receipt="unconfirmed")  # the key will soon stop protecting a resend
        return
    save(order["number"], receipt_at=first_try)
    mail = {"from": "shop@example.com", "to": order["email"], "subject": "Receipt", "text": order["item"]}
    headers = {
        "Authorization": "Bearer " + os.environ["RESEND_KEY"],
        "Content-Type": "application/json",
        "Idempotency-Key": f"{order['ref']}-receipt",
    }
    urlopen(Request(os.environ["RESEND_URL"] + "/emails", json.dumps(mail).encode(), headers), timeout=5).close()
    save(order["number"], receipt="sent")


def advance(number: int) -> None:
    """Do whatever the order still owes. A step that fails stays owed, and the sweep repeats it."""
    with suppress(stripe.StripeError, OSError, HTTPException):
        if (order := load(number))["payment"] == "unconfirmed":
            collect(order)
        if (order := load(number))["payment"] == "settled" and order["receipt"] == "owed":
            send_receipt(order)


def sweep() -> None:
    while True:
        for (number,) in sql(
            "SELECT number FROM orders WHERE payment = 'unconfirmed' OR payment = 'settled' AND receipt = 'owed'"
        ):
            if order_locks[number].acquire(blocking=False):
                try:
                    advance(number)
                finally:
                    order_locks[number].release()
        time.sleep(float(os.environ["QUIET"]) / 3)


def act(number: int, path: list[str], key: str | None, body: object) -> Reply:
    order = load(number)
    match path, body:
        case ["pay"], {"amount": int(amount), "currency": str(currency), "email": str(email)} if key:
            price = json.dumps({"amount": amount, "currency": currency})
            # The order is what gets paid once: a second key for it only repeats the first.
            sql(
                "UPDATE OR IGNORE orders SET key = ?, price = ?, email = ? WHERE number = ? AND key IS NULL",
                *(key, price, email, number),
            )
            order = load(number)
            if (order["price"], order["email"]) != (price, email):
                return 409, {"problem": "payment_details_differ"}
            if order["payment"] in ("none", "void"):
                save(number, payment="unconfirmed")
            advance(number)
        case ["mark", "settled" | "void" as verdict], _:
            if order["payment"] == "unconfirmed":
                save(number, payment=verdict)
        case ["charge-again"], _:
            # The sweep may have got there first, so a settled order can be charged again too. Once.
            if order["payment"] in ("unconfirmed", "settled") and not order["reruns"]:
                save(number, payment="unconfirmed", reruns=1, intent=None)
                advance(number)
        case _:
            return 400, {"problem": "bad_request"}
    return 200, {"payment": load(number)["payment"]}


class Handler(BaseHTTPRequestHandler):
    def route(self) -> Reply:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        match self.command, self.path.split("/")[1:], body:
            case "POST", ["orders"], {"item": str(item)}:
                rows = sql("INSERT INTO orders (ref, item) VALUES (?, ?) RETURNING number", uuid.uuid4().hex, item)
                return 201, {"id": rows[0]["number"]}
            case "GET", ["orders", number], _:
                return 200, {"payment": load(int(number))["payment"]}
            case "POST", ["orders", number, *path], _:
                with order_locks[int(number)]:
                    return act(int(number), path, self.headers["Idempotency-Key"], body)
        return 400, {"problem": "bad_request"}

    def do_POST(self) -> None:
        try:
            status, body = self.route()
        except IndexError:
            status, body = 404, {"problem": "no_such_order"}
        except ValueError:
            status, body = 400, {"problem": "bad_request"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST


if __name__ == "__main__":
    sql("PRAGMA journal_mode = WAL")
    sql("""CREATE TABLE IF NOT EXISTS orders (
        number INTEGER PRIMARY KEY, ref TEXT, item TEXT, key TEXT UNIQUE, price TEXT, email TEXT, intent TEXT,
        payment TEXT DEFAULT 'none', reruns INT DEFAULT 0, receipt TEXT DEFAULT 'owed', receipt_at REAL)""")
    threading.Thread(target=sweep, daemon=True).start()
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
