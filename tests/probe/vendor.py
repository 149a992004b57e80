"""A provider that shares no code with the fakes, with a setting for each flaw that a probe should find."""

import json
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "vendor-s3cr3t-0042"
CLAIMS = 'deduplicates = true\nchanged_payload = "rejected"\nconcurrent_safe = true\n'
EFFECTS = 'effects = { http = "GET /charges", items = "$.data[*]" }'
CONFIG = """
[probe]
url = "{url}"
headers = {{ Authorization = "Bearer {{env.PROVIDER_KEY}}" }}
{watch}
{more}
[probe.create]
http = "POST /charges"
headers = {{ Idempotency-Key = "{{id}}" }}
json = {{ amount = "{{amount}}", currency = "usd" }}
[probe.other]
http = "POST /refunds"
headers = {{ Idempotency-Key = "{{id}}" }}
json = {{ amount = "{{amount}}", currency = "usd" }}
[probe.claims]
{claims}
"""


def write_config(folder, url, claims=CLAIMS, more=EFFECTS, watch="0"):
    file = folder / "probe.toml"
    file.write_text(CONFIG.format(url=url, claims=claims, more=more, watch=f'watch = "{watch}"' if watch else ""))
    return file


VOLLEYS = {}  # by key: who has arrived, and whether two have


def wait_for_company(key):
    """The first request of a volley stays in flight until a second arrives, however slow the machine."""
    if volley := VOLLEYS.get(key):
        arrived, met = volley
        arrived.append(key)
        if len(arrived) > 1:
            met.set()
        met.wait(20)


@dataclass
class Vendor:
    keeps_keys: bool = True
    changed: str = "rejected"
    racy: bool = False
    window: float = 3600.0
    sliding: bool = False
    expired: str = "executed"
    cut: int | None = None
    replay_acts: bool = False
    late: float = 0.0  # how long a replay takes to act
    replays_once: bool = False
    shares_paths: bool = False
    keyed_by_payload: bool = False
    replay_status: int = 201
    merges_payloads: bool = False
    lag: float = 0.0
    paging: str | None = None
    page_size: int = 10
    newest_first: bool = True
    limit_every: int = 0
    retry_after: str = "0"
    redirect: str | None = None
    clock: Callable = time.monotonic  # by which keys age
    charges: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    keys: dict = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def fill(self, count):
        self.charges += [(0, {"id": number, "amount": 100 + number % 900}) for number in range(1, count + 1)]
        return self

    def answer(self, method, target, headers, body):
        with self.lock:
            self.requests.append((method, time.monotonic()))
            limited = self.limit_every and len(self.requests) % self.limit_every == 0
        if self.redirect:
            return 307, {}, {"Location": self.redirect}
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"error": f"no such key: {headers['Authorization'].split()[-1]}"}, {}
        if limited:
            return 429, {}, {"Retry-After": self.retry_after}
        url = urlsplit(target)
        if method == "GET":
            return self.page(dict(parse_qsl(url.query)))
        with nullcontext() if self.racy else self.lock:
            return *self.create(url.path, headers["Idempotency-Key"][: self.cut], json.loads(body)), {}

    def create(self, path, key, payload):
        if payload["amount"] <= 0:
            return 400, {"error": "amount"}
        body = json.dumps(payload, sort_keys=True)
        slot = body if self.merges_payloads else (self.shares_paths or path, key, self.keyed_by_payload and body)
        if (known := self.keys.get(slot)) and self.keeps_keys:
            if self.clock() - known["since"] >= self.window:
                if self.expired == "rejected":
                    return 410, {"error": "expired"}
            elif known["payload"] != payload and self.changed == "rejected":
                return 422, {"error": "reused"}
            elif known["payload"] == payload or self.changed == "replayed":
                if self.sliding:
                    known["since"] = self.clock()
                if self.replay_acts:
                    self.act(path, payload, self.late)
                if self.replays_once:
                    del self.keys[slot]
                return self.replay_status, known["reply"] | {"request_id": uuid.uuid4().hex}
        if self.racy:
            wait_for_company(key)
        reply = self.act(path, payload)
        self.keys[slot] = {"since": self.clock(), "payload": payload, "reply": reply}
        return 201, reply | {"request_id": uuid.uuid4().hex}

    def act(self, path, payload, delay=0):
        row = {"id": f"ch_{uuid.uuid4().hex}", **payload}
        if path == "/charges":
            self.charges.append((time.monotonic() + self.lag + delay, row))
        return row

    def page(self, query):
        now, size = time.monotonic(), self.page_size
        rows = [row for shown_at, row in list(self.charges) if shown_at <= now][:: -1 if self.newest_first else 1]
        if "amount" in query:
            rows = [row for row in rows if str(row["amount"]) == query["amount"]]
        if not self.paging:
            return 200, {"data": rows}, {}
        start = int(query.get({"cursor": "cursor", "silent": "from"}.get(self.paging, "offset"), 0))
        if self.paging == "after" and "starting_after" in query:
            start = [str(row["id"]) for row in rows].index(query["starting_after"]) + 1
        elif self.paging == "page":
            start = int(query.get("page", 0)) * size
        more, end = start + size < len(rows), start + size
        said = {
            "after": {"has_more": more},
            "page": {"total": len(rows)},
            "cursor": {"meta": {"next_cursor": str(end) if more else None}},
            "url": {"next": f"/charges?offset={end}" if more else None},
            "away": {"next": "http://elsewhere.test/charges" if more else None},
        }.get(self.paging, {})
        link = {"Link": f'</charges?offset={end}>; rel="next"'} if self.paging == "link" and more else {}
        return 200, {"data": rows[start:end], **said}, link


@contextmanager
def serving(answer, backlog=128):
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply, headers = answer(self.command, self.path, self.headers, body)
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(content)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = handle_any

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = backlog

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
