"""A cashier: correct, or with the flaws that TRAITS names. `POST /VERB/ID` calls the function of that name."""

import json
import select
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grants
import sales
from store import StoreAway


class Handler(BaseHTTPRequestHandler):
    def has_left(self):
        return bool(select.select([self.connection], [], [], 0)[0])

    def do_POST(self):
        _, verb, name = self.path.split("/")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        try:
            status, reply = 200, (getattr(sales, verb, None) or getattr(grants, verb))(name, body, self.has_left)
        except StoreAway:
            status, reply = 503, {}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
