"""Security alerts. Two copies are better than none, so an unacknowledged alert is knowingly sent again."""

import json
import os
import sqlite3
import threading
import time
from collections import defaultdict
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import Request, urlopen

# An alert's state is its latest event, so the log also shows every possible duplicate.
STATES = {
    "attempted": "unacknowledged",
    "repeat-ordered": "unacknowledged",
    "acknowledged": "delivered",
    "seen-by-operator": "delivered",
    "ruled-out": "undelivered",
    "bounced": "undelivered",
}

db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db_lock = threading.Lock()
alert_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def sql(statement: str, *args: object) -> list[tuple]:
    with db_lock:
        return db.execute(statement, args).fetchall()


def log(alert: str, event: str) -> None:
    sql("INSERT INTO events (alert, event) VALUES (?, ?)", alert, event)


def events(alert: str) -> list[str]:
    return [event for (event,) in sql("SELECT event FROM events WHERE alert = ? ORDER BY seq", alert)]


def state(alert: str) -> str | None:
    history = events(alert)
    return STATES[history[-1]] if history else None


def send(alert: str) -> None:
    [(to, text)] = sql("SELECT recipient, text FROM alerts WHERE id = ?", alert)
    mail = json.dumps({"from": "security@example.com", "to": to, "subject": "Security alert", "text": text})
    headers = {"Authorization": "Bearer " + os.environ["RESEND_KEY"], "Content-Type": "application/json"}
    log(alert, "attempted")
    try:
        urlopen(Request(os.environ["RESEND_URL"] + "/emails", mail.encode(), headers), timeout=3).close()
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in (400, 422):
            log(alert, "bounced")
    else:
        log(alert, "acknowledged")


def resend_forever() -> None:
    while True:
        for alert, event, _ in sql("SELECT alert, event, max(seq) FROM events GROUP BY alert"):
            if STATES[event] == "unacknowledged" and not alert_locks[alert].locked():
                with alert_locks[alert]:
                    if state(alert) == "unacknowledged":  # it may have been settled since the query
                        send(alert)
        time.sleep(float(os.environ["QUIET"]) / 2)


def post(alert: str, body: object) -> int:
    match body:
        case {"to": str(to), "text": str(text)}:
            sql("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?)", alert, to, text)
            if sql("SELECT recipient, text FROM alerts WHERE id = ?", alert) != [(to, text)]:
                return 409
            if state(alert) != "delivered":
                send(alert)
            return {"delivered": 200, "unacknowledged": 503, "undelivered": 422}[state(alert)]
        case {"event": "seen-by-operator" | "ruled-out" as event}:
            if state(alert) == "unacknowledged":
                log(alert, event)
        case {"event": "repeat-ordered"}:
            if state(alert) in ("unacknowledged", "delivered") and "repeat-ordered" not in events(alert):
                log(alert, "repeat-ordered")
                send(alert)
        case _:
            return 400
    return 200 if state(alert) else 404


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        alert = self.headers.get("X-Alert-Id", "")
        self.reply(200 if state(alert) else 404, alert)

    def do_POST(self) -> None:
        alert = self.headers.get("X-Alert-Id", "")
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            body = None
        with alert_locks[alert]:  # an overlapping repeat waits, then finds the alert delivered
            self.reply(post(alert, body) if alert else 400, alert)

    def reply(self, status: int, alert: str) -> None:
        body = {"delivery": state(alert), "attempts": events(alert).count("attempted")}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({} if status in (400, 404, 409) else body).encode())


if __name__ == "__main__":
    db.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS alerts (id TEXT PRIMARY KEY, recipient TEXT, text TEXT);
        CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, alert TEXT, event TEXT);
        CREATE INDEX IF NOT EXISTS events_by_alert ON events (alert);""")
    threading.Thread(target=resend_forever, daemon=True).start()
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
