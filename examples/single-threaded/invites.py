"""Sends invitations from one thread: no locks, and doubts are followed up between requests."""

import json
import os
import sqlite3
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import resend
from resend.exceptions import ResendError
from resend.http_client_requests import RequestsClient

FOLLOW_UP = float(os.environ["QUIET"]) / 3
KEY_TRUSTED_FOR = float(os.environ["RESEND_WINDOW"]) / 2
CODES = {"invited": 200, "maybe_invited": 502, "not_invited": 200, "undeliverable": 422}

resend.default_http_client = RequestsClient(timeout=2)  # the SDK reads its URL and key from the environment
db = sqlite3.connect(os.environ["DB"], isolation_level=None)
db.row_factory = sqlite3.Row


def get(code: str) -> sqlite3.Row | None:
    return db.execute("SELECT * FROM invites WHERE code = ?", [code]).fetchone()


def mark(code: str, result: str) -> None:
    db.execute("UPDATE invites SET result = ? WHERE code = ?", [result, code])


def begin(code: str, reminder: bool) -> None:
    # Write the doubt first: a crash at any later point leaves the truth on disk.
    db.execute(
        "UPDATE invites SET result = 'maybe_invited', since = ?, reminder = ? WHERE code = ?",
        [time.time(), reminder, code],
    )


def deliver(invite: sqlite3.Row) -> None:
    try:
        resend.Emails.send(
            {"from": "team@example.com", "to": invite["email"], "subject": "Join us", "text": invite["note"]},
            {"idempotency_key": ("reminder-" if invite["reminder"] else "invite-") + invite["code"]},
        )
    except ResendError as error:
        # The SDK reports a lost reply as a 500, which decides nothing.
        if str(error.code) in ("400", "422"):
            mark(invite["code"], "undeliverable")
    else:
        mark(invite["code"], "invited")


def invite(code: str, email: str, note: str) -> tuple[int, str]:
    db.execute("INSERT OR IGNORE INTO invites VALUES (?, ?, ?, 'not_invited', 0, FALSE)", [code, email, note])
    row = get(code)
    if (row["email"], row["note"]) != (email, note):
        return 412, "code_in_use"
    if row["result"] == "not_invited":
        begin(code, row["reminder"])
    elif row["result"] == "maybe_invited" and time.time() - row["since"] > KEY_TRUSTED_FOR:
        return 428, "needs_review"
    if (row := get(code))["result"] == "maybe_invited":
        deliver(row)
    result = get(code)["result"]
    return CODES[result], result


class Handler(BaseHTTPRequestHandler):
    timeout = 5  # one silent client must not hold the only thread for ever

    def route(self) -> tuple[int, str]:
        code, _, action = self.path.removeprefix("/invitations/").partition(":")
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            body = None
        row = get(code)
        match self.command, action, body:
            case "POST", "send", {"email": str(email), "note": str(note)}:
                return invite(code, email, note)
            case _ if row is None:
                return 404, "no_such_code"
            case "POST", "review", {"arrived": bool(arrived)}:
                if row["result"] == "maybe_invited":
                    mark(code, "invited" if arrived else "not_invited")
            case "POST", "remind", _:
                if row["result"] in ("maybe_invited", "invited") and not row["reminder"]:
                    begin(code, reminder=True)
                    deliver(get(code))
            case "POST", _, _:
                return 400, "bad_request"
        return 200, get(code)["result"]

    def do_POST(self) -> None:
        status, result = self.route()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"result": result}).encode())

    do_GET = do_POST


class Server(HTTPServer):
    request_queue_size = 128
    next_follow_up = 0.0

    def service_actions(self) -> None:
        if time.monotonic() < self.next_follow_up:
            return
        query = "SELECT * FROM invites WHERE result = 'maybe_invited'"
        for row in db.execute(query).fetchall():
            if time.time() - row["since"] <= KEY_TRUSTED_FOR:
                deliver(row)
        self.next_follow_up = time.monotonic() + FOLLOW_UP


if __name__ == "__main__":
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("""CREATE TABLE IF NOT EXISTS invites (
        code TEXT PRIMARY KEY, email TEXT, note TEXT, result TEXT, since REAL, reminder BOOL)""")
    Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever(poll_interval=FOLLOW_UP / 2)
