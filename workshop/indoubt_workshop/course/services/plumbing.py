"""A web server, a database, a clock and two provider clients. The defect is in service.py, not here."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlencode

Reply = tuple[int, dict[str, Any]]
Handler = Callable[..., Reply]

_TIMEOUT = 24 * 3600  # far too long for real use, but a class may talk while a request is held

_routes: dict[str, Handler] = {}
_lock = threading.RLock()
_db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
_db.row_factory = sqlite3.Row
_db.execute("PRAGMA journal_mode = WAL")
_db.execute("CREATE TABLE IF NOT EXISTS clock (seconds)")


class NoReply(Exception):
    """The provider did not say whether it acted."""


def sql(statement: str, *values: object) -> int:
    """Commits one statement, and returns how many rows it changed."""
    with _lock:
        return _db.execute(statement, values).rowcount


def rows(query: str, *values: object) -> list[Any]:
    with _lock:
        return _db.execute(query, values).fetchall()


def find(table: str, id: str) -> Any:
    """The row with that id, or None."""
    return next(iter(rows(f"SELECT * FROM {table} WHERE id = ?", id)), None)


def move(table: str, id: str, old: list[str], new: str) -> bool:
    """One conditional update: of several callers that find a row in an `old` state, exactly one gets True."""
    marks = ", ".join("?" * len(old))
    return sql(f"UPDATE {table} SET state = ? WHERE id = ? AND state IN ({marks})", new, id, *old) == 1


@contextmanager
def transaction() -> Iterator[None]:
    with _lock, _db:
        _db.execute("BEGIN IMMEDIATE")
        yield


def now() -> float:
    """Real time, plus however far indoubt has moved the clock."""
    return time.time() + float(rows("SELECT total(seconds) FROM clock")[0][0])


def stripe_charge(amount: int, key: str = "") -> bool:
    """Whether Stripe charged the card. Raises NoReply."""
    form = urlencode({"amount": amount, "currency": "usd", "payment_method": "pm_card_visa", "confirm": "true"})
    return _post("/v1/payment_intents", form, "application/x-www-form-urlencoded", key)


def sendgrid_send(to: str, key: str = "") -> bool:
    """Whether SendGrid took the email. Raises NoReply."""
    mail = {
        "personalizations": [{"to": [{"email": to}]}],
        "from": {"email": "shop@example.com"},
        "subject": "Your receipt",
        "content": [{"type": "text/plain", "value": "Thank you."}],
    }
    return _post("/v3/mail/send", json.dumps(mail), "application/json", key)


def _post(path: str, body: str, content_type: str, key: str) -> bool:
    headers = {"Authorization": f"Bearer {os.environ['PROVIDER_KEY']}", "Content-Type": content_type}
    provider = HTTPConnection(os.environ["PROVIDER_ADDRESS"], timeout=_TIMEOUT)
    try:
        provider.request("POST", path, body, {**headers, "Idempotency-Key": key} if key else headers)
        status = provider.getresponse().status
    except (OSError, HTTPException) as error:
        raise NoReply from error
    finally:
        provider.close()
    if status == 409 or status >= 500:  # the key is still in flight, or the provider broke part of the way through
        raise NoReply
    return status < 300


def route(pattern: str) -> Callable[[Handler], Handler]:
    """The handler gets each {name} of the path, and each field of a JSON body, as an argument."""
    return lambda handler: _routes.setdefault(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern), handler)


@route("POST /clock")
def _advance_clock(seconds: float) -> Reply:
    sql("INSERT INTO clock VALUES (?)", seconds)
    return 200, {}


class _Requests(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        status, body = 404, {"error": "no_such_route"}
        for pattern, handler in _routes.items():
            if found := re.fullmatch(pattern, f"{self.command} {self.path}"):
                status, body = handler(**found.groupdict(), **fields)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET


def serve() -> None:
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), _Requests).serve_forever()
