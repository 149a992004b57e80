"""The little of Stripe and Resend that these services call, with keys and a ledger."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


class Fake(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.charges, self.mails, self.declines, self.late, self.replies = [], [], [], [], {}
        self.outcome, self.then_errs = "succeeded", False

    def apply(self, path, key, body):
        with self.lock:
            if key not in self.replies:
                self.replies[key] = self.mail(body) if path == "/emails" else self.charge(body)
            return self.replies[key]

    def mail(self, body):
        self.mails.append(body)
        return 200, {"id": uuid.uuid4().hex}

    def charge(self, body):
        intent = {"id": uuid.uuid4().hex, "object": "payment_intent", "status": self.outcome}
        intent |= {
            "amount": int(body["amount"]),
            "metadata": body.get("metadata", {"sale": body.get("metadata[sale]")}),
        }
        if self.outcome == "requires_payment_method":
            self.declines.append(intent)
            return 402, {"error": {"payment_intent": intent}}
        self.charges.append(intent)
        return (500, {}) if self.then_errs else (200, intent)

    def land_late_requests(self):
        while self.late:
            self.apply(*self.late.pop())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": self.server.charges, "has_more": False})

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
        request = self.path, self.headers["Idempotency-Key"] or uuid.uuid4().hex, body
        if self.headers["Land-Late"]:
            self.server.late.append(request)
            return self.reply(504, {})
        return self.reply(*self.server.apply(*request))

    def reply(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
