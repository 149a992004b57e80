"""With no idempotency keys, tag every attempt and ask the provider what became of it."""

import json
import os
import sqlite3
import threading
import time
import uuid
from contextlib import suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

LAG = float(os.environ["STRIPE_LAG"])
NO_ANSWER = (OSError, HTTPException, ValueError)

db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db.row_factory = sqlite3.Row
db_lock = threading.Lock()


def sql(statement: str, **args: object) -> list[sqlite3.Row]:
    with db_lock:
        return db.execute(statement, args).fetchall()


def find(ref: str) -> sqlite3.Row | None:
    return next(iter(sql("SELECT * FROM debits WHERE ref = :ref", ref=ref)), None)


def intents(method: str, params: dict[str, object]) -> dict[str, Any]:
    url, query = os.environ["STRIPE_URL"] + "/v1/payment_intents", urlencode(params)
    request = Request(url, query.encode()) if method == "POST" else Request(f"{url}?{query}")
    request.add_header("Authorization", "Bearer " + os.environ["STRIPE_KEY"])
    with urlopen(request, timeout=3) as response:
        return json.load(response)


def attempt(ref: str, only_if: str, change: str = "") -> None:
    tag = uuid.uuid4().hex
    for debit in sql(
        f"UPDATE debits SET phase = 'SENDING', tag = :tag, sent = :now {change}"
        f" WHERE ref = :ref AND {only_if} RETURNING *",
        ref=ref,
        tag=tag,
        now=time.time(),
    ):
        phase = "RECONCILING"
        params = {"amount": debit["cents"], "currency": debit["currency"], "payment_method": "pm_card_visa"}
        try:
            if intents("POST", params | {"confirm": "true", "metadata[attempt]": tag})["status"] == "succeeded":
                phase = "COLLECTED"
        except NO_ANSWER as error:
            if isinstance(error, HTTPError) and error.code < 500:
                phase = "UNCOLLECTED"
        sql(
            "UPDATE debits SET phase = :phase, ended = :now WHERE tag = :tag",
            phase=phase,
            now=time.time(),
            tag=tag,
        )


def reconcile(debits: list[sqlite3.Row]) -> None:
    """Page through the list, not the search: only the list is up to date."""
    asked = time.time()
    seen: dict[str | None, str] = {}
    params: dict[str, object] = {"limit": 100, "created[gte]": int(min(d["sent"] for d in debits)) - 3600}
    while True:
        page = intents("GET", params)
        seen |= {intent["metadata"].get("attempt"): intent["status"] for intent in page["data"]}
        if not page["has_more"]:
            break
        params["starting_after"] = page["data"][-1]["id"]
    for debit in debits:
        status = seen.get(debit["tag"])
        # Absence proves nothing while the request could still be on its way.
        never_arrived = status is None and asked > debit["ended"] + LAG
        if never_arrived or status in ("succeeded", "canceled", "requires_payment_method"):
            sql(
                "UPDATE debits SET phase = :phase WHERE tag = :tag AND phase = 'RECONCILING'",
                phase="COLLECTED" if status == "succeeded" else "UNCOLLECTED",
                tag=debit["tag"],
            )


def reconcile_forever() -> None:
    while True:
        if debits := sql("SELECT * FROM debits WHERE phase = 'RECONCILING'"):
            with suppress(*NO_ANSWER):
                reconcile(debits)
        time.sleep(float(os.environ["QUIET"]) / 4)


def put(ref: str, cents: int, currency: str) -> str | None:
    """Collect the debit, or return why not."""
    sql(
        "INSERT OR IGNORE INTO debits (ref, cents, currency, phase) VALUES (:ref, :cents, :currency, 'NEW')",
        ref=ref,
        cents=cents,
        currency=currency,
    )
    debit = find(ref)
    if (debit["cents"], debit["currency"]) != (cents, currency):
        return "REFERENCE_TAKEN"
    if debit["phase"] == "RECONCILING":
        with suppress(*NO_ANSWER):
            reconcile([debit])
            if find(ref)["phase"] == "RECONCILING":
                time.sleep(LAG)
                reconcile([debit])
        if find(ref)["phase"] == "RECONCILING":
            return "CANNOT_VERIFY_EARLIER_ATTEMPT"
    attempt(ref, "phase IN ('NEW', 'UNCOLLECTED')")
    return None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        ref = self.path.removeprefix("/v2/debits/")
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        except ValueError:
            body = None
        error = None
        match self.command, body:
            case "PUT", {"cents": int(cents), "currency": str(currency)}:
                error = put(ref, cents, currency)
            case "PATCH", {"phase": "COLLECTED" | "UNCOLLECTED" as phase}:
                sql(
                    "UPDATE debits SET phase = :p WHERE ref = :ref AND phase = 'RECONCILING'",
                    p=phase,
                    ref=ref,
                )
            case "PATCH", {"collectTwice": True}:
                attempt(ref, "phase IN ('RECONCILING', 'COLLECTED') AND NOT twice", ", twice = TRUE")
            case method, _ if method != "GET":
                error = "MALFORMED"
        if error is None and (debit := find(ref)):
            self.send_response(200)
            reply = {"data": {"ref": ref, "phase": debit["phase"]}}
        else:
            self.send_response({None: 404, "CANNOT_VERIFY_EARLIER_ATTEMPT": 423}.get(error, 400))
            reply = {"error": {"code": error or "NOT_FOUND"}}
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_PUT = do_PATCH = do_GET


if __name__ == "__main__":
    sql("PRAGMA journal_mode = WAL")
    sql("""CREATE TABLE IF NOT EXISTS debits (ref TEXT PRIMARY KEY, cents INT, currency TEXT, phase TEXT,
        tag TEXT UNIQUE, sent REAL, ended REAL, twice BOOL DEFAULT FALSE)""")
    # A request cut short by a crash may have left at any moment until now, so its lag starts here.
    sql("UPDATE debits SET phase = 'RECONCILING', ended = :now WHERE phase = 'SENDING'", now=time.time())
    threading.Thread(target=reconcile_forever, daemon=True).start()
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
