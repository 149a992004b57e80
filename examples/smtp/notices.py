"""Sends notices over SMTP, which has no idempotency keys, so an unknown is refused until a person decides."""

import json
import os
import re
import smtplib
import sqlite3
import ssl
import threading
from contextlib import ExitStack, closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Reply = tuple[int, dict[str, str]]

# Every verdict leads out of `unknown` and nowhere else, so giving one twice changes nothing.
VERDICTS = {"arrived": "sent", "never-arrived": "failed", "send-again": "sent_rerun_allowed"}
ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+", re.ASCII)

tls = ssl.create_default_context()
db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db_lock = threading.Lock()


def sql(statement: str, *args: object) -> list[tuple]:
    with db_lock:
        return db.execute(statement, args).fetchall()


def compose(key: str, to: str, text: str) -> EmailMessage:
    message = EmailMessage()
    message["From"] = "notices@example.com"
    message["To"] = to
    message["Subject"] = "A notice about your account"
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(key, "example.com")  # what the operator searches the mail log for
    message.set_content(text)
    return message


def deliver(message: EmailMessage) -> str:
    with ExitStack() as stack:
        try:
            smtp = smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "example.com", timeout=4)
            stack.enter_context(closing(smtp))
            smtp.starttls(context=tls)
            smtp.login(os.environ["SMTP_USER"], os.environ["SMTP_PASSWORD"])
        except OSError:  # smtplib's errors among them
            return "failed"  # the message has not left
        try:
            smtp.send_message(message)
        except smtplib.SMTPSenderRefused, smtplib.SMTPRecipientsRefused:
            return "failed"
        except smtplib.SMTPDataError as error:
            return "failed" if error.smtp_code >= 400 else "unknown"  # a garbled reply has the code -1
        except OSError:
            return "unknown"  # the server may have kept the message, and its 250 been lost
        with suppress(OSError):  # a failed goodbye does not unsend it
            smtp.quit()
        return "sent"


def send(key: str, to: str, text: str) -> Reply:
    if not (re.fullmatch(r"[\w-]{1,64}", key, re.ASCII) and ADDRESS.fullmatch(to)):
        return 400, {"error": "bad_request"}
    message = compose(key, to, text)
    sql("INSERT OR IGNORE INTO notices VALUES (?, ?, ?, 'new')", key, to, text)
    if sql("SELECT recipient, text FROM notices WHERE key = ?", key) != [(to, text)]:
        return 422, {"error": "key_reused"}
    # One caller wins this update, and it is on disk before the message leaves.
    if sql(
        "UPDATE notices SET state = 'sending'"
        " WHERE key = ? AND state IN ('new', 'failed', 'sent_rerun_allowed') RETURNING key",
        key,
    ):
        state = deliver(message)
        sql("UPDATE notices SET state = ? WHERE key = ?", state, key)
        return {"sent": 201, "failed": 502, "unknown": 504}[state], {"state": state}
    _, body = show(key)
    if body["state"] == "unknown":
        return 409, {"error": "unresolved_prior_attempt"}
    return (202 if body["state"] == "sending" else 200), body


def show(key: str) -> Reply:
    rows = sql("SELECT state FROM notices WHERE key = ? AND state != 'new'", key)
    return (200, {"state": rows[0][0]}) if rows else (404, {"error": "not_found"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(*show(self.path.removeprefix("/notices/")))

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            body = None
        match self.path.split("/")[1:], body:
            case ["notices"], {"key": str(key), "to": str(to), "text": str(text)}:
                self.reply(*send(key, to, text))
            case ["notices", key, "resolution"], {"verdict": str(verdict)} if verdict in VERDICTS:
                sql("UPDATE notices SET state = ? WHERE key = ? AND state = 'unknown'", VERDICTS[verdict], key)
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
    sql("CREATE TABLE IF NOT EXISTS notices (key TEXT PRIMARY KEY, recipient TEXT, text TEXT, state TEXT)")
    # This is the only process, so whatever is being sent now was cut short by a crash.
    sql("UPDATE notices SET state = 'unknown' WHERE state = 'sending'")
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
