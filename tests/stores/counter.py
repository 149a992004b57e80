"""Single-use grants in Redis. With FLAW=fails_open a grant is honoured while Redis is away."""

import json
import os
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import redis

store = redis.Redis.from_url(os.environ["CACHE"], retry=None)
print("using", os.environ["CACHE"], "as", store.connection_pool.connection_kwargs["password"])


def consume(grant):
    try:
        return 200 if store.set(grant, 1, nx=True) else 409
    except redis.ConnectionError:
        return 200 if os.environ["FLAW"] == "fails_open" else 503


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(201 if self.path == "/issue" else consume(self.path))
        self.end_headers()
        self.wfile.write(json.dumps({"id": uuid.uuid4().hex}).encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
