"""The till's two fronts: `main.py serve PORT`, and `main.py VERB KEY [NAME=VALUE...]` as a command."""

import contextlib
import json
import os
import sys
import threading

import recovery
import resolving
import selling
import store
from traits import has, later, serving

import providers

_CODES = {"failed": 402, "missing": 404, "refused": 409, "conflict": 422, "error": 500, "unavailable": 503}
_locks = {}


def answer(verb, key, payload):
    if verb == "order":
        if has("welcomes"):
            later(providers.mail, payload["email"], "Welcome")
        return {"state": "ordered", "order": os.urandom(8).hex()}
    if verb in ("recover", "clock", "unknowns"):
        store.skew += float(key) if verb == "clock" else 0
        return {"state": "done", "keys": getattr(recovery, verb)()}
    if has("tenants"):
        key += payload["principal"]
    if verb == "submit":
        key = key or os.urandom(8).hex()
        with _locks.setdefault(key, threading.Lock()) if has("locks") else contextlib.nullcontext():
            state = resolving.in_memory.get(key) or selling.submit(key, payload)
    elif verb == "status":
        state = resolving.in_memory.get(key) or selling.status(key)
    else:
        state = resolving.resolve(key, verb)
    return {"state": state, "ticket": key}


def serve(port):
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            serving.connection = self.connection
            _, verb, key = self.path.split("/")
            said = answer(verb, key, json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"))
            body = json.dumps(said).encode()
            self.send_response(_CODES.get(said["state"], 200))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    if has("queue"):
        for _ in range(2 if has("few_workers") else 12):
            threading.Thread(target=recovery.work).start()
    if has("resends_unknowns"):
        threading.Thread(target=recovery.resend).start()
    if has("sweep_says_paid", "sweep_says_failed"):
        threading.Thread(target=recovery.sweep).start()
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    recovery.at_start()
    verb, key, *pairs = sys.argv[1:]
    if verb == "serve":
        serve(int(key))
    print(json.dumps(answer(verb, key, dict(pair.split("=") for pair in pairs))))
