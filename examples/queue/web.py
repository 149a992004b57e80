"""Takes mail into the queue and reports on it. Never talks to the provider."""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from store import sql


def describe(job_id: str) -> tuple[int, dict[str, str]]:
    for job in sql("SELECT * FROM jobs WHERE id = ?", job_id):
        if job["stage"] != "dispatched":
            return 200, {"job": job["stage"]}
        first_lease = job["tries"] == 1 and job["leased_until"] > time.time()
        return 200, {"job": "working" if first_lease else "unknown"}
    return 404, {"reason": "no such job"}


def enqueue(job_id: str, recipient: str, body: str) -> tuple[int, dict[str, str]]:
    sql("INSERT OR IGNORE INTO jobs (id, recipient, body) VALUES (?, ?, ?)", job_id, recipient, body)
    if not sql("SELECT 1 FROM jobs WHERE id = ? AND recipient = ? AND body = ?", job_id, recipient, body):
        return 409, {"reason": "that id belongs to another message"}
    sql(
        "UPDATE jobs SET stage = 'waiting', tries = 0, first_try = NULL WHERE id = ? AND stage = 'dropped'",
        job_id,
    )
    return 202, describe(job_id)[1]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(*describe(self.path.removeprefix("/jobs/")))

    def do_POST(self) -> None:
        try:
            message = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            message = None
        match self.path.split("/")[1:], message:
            case ["jobs"], {"id": str(job_id), "to": str(recipient), "body": str(body)}:
                self.reply(*enqueue(job_id, recipient, body))
            case ["admin", job_id, "done" | "dropped" as stage], _:
                sql("UPDATE jobs SET stage = ? WHERE id = ? AND stage = 'dispatched'", stage, job_id)
                self.reply(*describe(job_id))
            case ["admin", job_id, "copies"], {"total": int(total)}:
                # The operator names a total, not "one more", so a repeated order adds nothing.
                sql(
                    "UPDATE jobs SET stage = 'waiting', copy = copy + 1, tries = 0, first_try = NULL"
                    " WHERE id = ? AND copy + 1 = ? AND stage IN ('dispatched', 'done')",
                    job_id,
                    total,
                )
                self.reply(*describe(job_id))
            case _:
                self.reply(400, {"reason": "bad request"})

    def reply(self, status: int, body: dict[str, str]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
