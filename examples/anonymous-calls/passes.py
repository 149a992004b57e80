"""Sells day passes at one price. The provider sees a keyed hash and nothing that identifies the purchase."""

import hmac
import json
import os
import sqlite3
import time
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPException
from socketserver import ThreadingMixIn
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen
from wsgiref.simple_server import WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

PRICE = 900
# The status code is the whole answer.
ANSWERS = {
    "valid": HTTPStatus.OK,
    "renewable": HTTPStatus.OK,
    "limbo": HTTPStatus.ACCEPTED,
    "unpaid": HTTPStatus.PAYMENT_REQUIRED,
    "refused": HTTPStatus.PAYMENT_REQUIRED,
}


def sql(statement: str, *args: object) -> list[tuple]:
    with closing(sqlite3.connect(os.environ["DB"], isolation_level=None, timeout=30)) as db:
        return db.execute(statement, args).fetchall()


def charge(serial: str, sale: int, currency: str) -> str | None:
    key = hmac.new(os.environ["KEY_SECRET"].encode(), f"{serial}:{sale}".encode(), "sha256").hexdigest()
    form = {"amount": PRICE, "currency": currency, "payment_method": "pm_card_visa", "confirm": "true"}
    headers = {"Authorization": "Bearer " + os.environ["STRIPE_KEY"], "Idempotency-Key": key}
    request = Request(os.environ["STRIPE_URL"] + "/v1/payment_intents", urlencode(form).encode(), headers)
    for pause in (0, 0.05, 0.1, 0.2, 0.4):
        time.sleep(pause)
        try:
            with urlopen(request, timeout=4) as response:
                return "valid" if json.load(response)["status"] == "succeeded" else None
        except HTTPError as error:
            if error.code != 409:  # 409: the same key is in flight, and its result is worth waiting for
                return "refused" if error.code == 402 else None
        except OSError, HTTPException, ValueError:
            break
    return None


def check(serial: str) -> HTTPStatus:
    rows = sql("SELECT standing FROM passes WHERE serial = ?", serial)
    return ANSWERS[rows[0][0]] if rows else HTTPStatus.NOT_FOUND


def buy(serial: str, currency: str) -> HTTPStatus:
    sql(
        """INSERT INTO passes VALUES (?, ?, 'limbo', 1, ?)
           ON CONFLICT (serial) DO UPDATE SET standing = 'limbo', since = excluded.since
           WHERE standing IN ('unpaid', 'renewable') AND currency = excluded.currency""",
        *(serial, currency, time.time()),
    )
    [(_, sold_in, standing, sale, since)] = sql("SELECT * FROM passes WHERE serial = ?", serial)
    if sold_in != currency:
        return HTTPStatus.CONFLICT
    if standing == "limbo":
        if time.time() - since > float(os.environ["STRIPE_WINDOW"]) / 2:
            return HTTPStatus.LOCKED  # the key is too old to make a resend safe
        if outcome := charge(serial, sale, currency):
            sql("UPDATE passes SET standing = ? WHERE serial = ? AND sale = ?", outcome, serial, sale)
    return check(serial)


def route(method: str, path: list[str]) -> HTTPStatus:
    match method, path:
        case "GET", ["pass", serial]:
            return check(serial)
        case "POST", ["pass", serial, currency]:
            return buy(serial, currency)
        case "POST", ["desk", serial, "valid" | "unpaid" as standing]:
            sql("UPDATE passes SET standing = ? WHERE serial = ? AND standing = 'limbo'", standing, serial)
            return check(serial)
        case "POST", ["desk", serial, "renewable"]:  # paid, and the next purchase pays again under a new key
            sql(
                "UPDATE passes SET standing = 'renewable', sale = 2"
                " WHERE serial = ? AND standing IN ('limbo', 'valid') AND sale = 1",
                serial,
            )
            return check(serial)
    return HTTPStatus.BAD_REQUEST


def application(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    status = route(environ["REQUEST_METHOD"], environ["PATH_INFO"].split("/")[1:])
    start_response(f"{status.value} {status.phrase}", [("Content-Length", "0")])
    return []


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 128


if __name__ == "__main__":
    sql("""CREATE TABLE IF NOT EXISTS passes (
        serial TEXT PRIMARY KEY, currency TEXT, standing TEXT, sale INT, since REAL)""")
    make_server("127.0.0.1", int(os.environ["PORT"]), application, Server).serve_forever()
