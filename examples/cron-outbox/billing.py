"""An outbox: `serve` only stores bills, and the scheduled `drain` is the only code that charges."""

import fcntl
import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode
from urllib.request import Request, urlopen

DATA = Path(os.environ["DATA"])
RULINGS = {
    "confirm": "UPDATE outbox SET stage = 'billed' WHERE bill = ? AND stage = 'awaiting_reply'",
    "cancel": "UPDATE outbox SET stage = 'unbilled' WHERE bill = ? AND stage = 'awaiting_reply'",
    "rebill": """UPDATE outbox SET stage = 'scheduled', edition = 2, sent = NULL
                 WHERE bill = ? AND stage IN ('awaiting_reply', 'billed') AND edition = 1""",
}


def sql(statement: str, *args: object) -> list[tuple]:
    with closing(sqlite3.connect(DATA / "outbox.db", isolation_level=None, timeout=30)) as db:
        return db.execute(statement, args).fetchall()


def charge(key: str, amount: int, currency: str) -> str | None:
    form = {"amount": amount, "currency": currency, "payment_method": "pm_card_visa", "confirm": "true"}
    headers = {"Authorization": "Bearer " + os.environ["STRIPE_KEY"], "Idempotency-Key": key}
    request = Request(os.environ["STRIPE_URL"] + "/v1/payment_intents", urlencode(form).encode(), headers)
    try:
        with urlopen(request, timeout=5) as response:
            return "billed" if json.load(response)["status"] == "succeeded" else None
    except HTTPError as error:
        return "declined" if error.code == 402 else None
    except OSError, HTTPException, ValueError:
        return None


def drain() -> None:
    for (row,) in sql("SELECT row FROM outbox WHERE stage IN ('scheduled', 'awaiting_reply')"):
        # The key makes overlapping runs safe. The lock only lets them share out the work.
        with (DATA / f"{row}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            now = time.time()
            # A bill whose key may soon expire is left for a person.
            for bill, edition, amount, currency in sql(
                """UPDATE outbox SET stage = 'awaiting_reply', sent = coalesce(sent, ?)
                   WHERE row = ? AND (stage = 'scheduled' OR stage = 'awaiting_reply' AND sent > ?)
                   RETURNING bill, edition, amount, currency""",
                *(now, row, now - float(os.environ["STRIPE_WINDOW"]) / 2),
            ):
                if stage := charge(f"bill-{bill}-{edition}", amount, currency):
                    sql("UPDATE outbox SET stage = ? WHERE row = ? AND edition = ?", stage, row, edition)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.report(200, self.path.removeprefix("/outbox/"))

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        bill, amount, currency = form.get("bill"), form.get("amount", ""), form.get("currency")
        if not (bill and amount.isdecimal() and currency):
            return self.reply(400, "bill, amount and currency are required")
        values = (bill, int(amount), currency)
        sql("INSERT OR IGNORE INTO outbox (bill, amount, currency) VALUES (?, ?, ?)", *values)
        if sql("SELECT bill, amount, currency FROM outbox WHERE bill = ?", bill) != [values]:
            return self.reply(422, "that bill has other terms")
        sql("UPDATE outbox SET stage = 'scheduled', sent = NULL WHERE bill = ? AND stage = 'unbilled'", bill)
        return self.report(202, bill)

    def report(self, status: int, bill: str) -> None:
        rows = sql("SELECT stage FROM outbox WHERE bill = ?", bill)
        self.reply(status if rows else 404, f"stage={rows[0][0]}" if rows else "no such bill")

    def reply(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())


if __name__ == "__main__":
    sql("""CREATE TABLE IF NOT EXISTS outbox (row INTEGER PRIMARY KEY, bill TEXT UNIQUE, amount INT,
        currency TEXT, stage TEXT DEFAULT 'scheduled', edition INT DEFAULT 1, sent REAL)""")
    match sys.argv[1:]:
        case ["serve", port]:
            ThreadingHTTPServer.request_queue_size = 128
            ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
        case ["drain"]:
            drain()
        case [ruling, bill] if ruling in RULINGS:
            sql(RULINGS[ruling], bill)
        case _:
            sys.exit("usage: billing.py serve PORT | drain | confirm BILL | cancel BILL | rebill BILL")
