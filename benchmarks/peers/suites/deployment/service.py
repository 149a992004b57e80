"""Starts a service as production would, and calls it as its clients do."""

import hmac
import json
import os
import socket
import subprocess
import tempfile
import time
from http.client import HTTPConnection, HTTPException

SECRET = "whsec_peers"
EVENTS = {"succeeded": "payment_intent.succeeded", "requires_payment_method": "payment_intent.payment_failed"}
# How examples/refusing words what the others share.
WORDS = {"unresolved_prior_attempt": "refused", "key_reused": "conflict", "in_flight": "sending"}
VERDICTS = {"applied": "billed", "not_applied": "not-billed", "rerun": "bill-again"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as claim:
        return claim.getsockname()[1]


def wait_for(process, port):
    while process.poll() is None:
        with socket.socket() as trial:
            if trial.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    raise RuntimeError(f"{process.args} exited with status {process.returncode}")


def call(port, method, path, body=None, headers=None):
    """The JSON of the reply, or {} if there was none."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, json.dumps(body or {}) if method == "POST" else None, headers or {})
        return json.load(connection.getresponse())
    except OSError, HTTPException, ValueError:
        return {}
    finally:
        connection.close()


class Service:
    def __init__(self, spec, provider_url):
        self.spec, self.family, self.design = spec, spec["family"], spec["design"]
        self.data = tempfile.TemporaryDirectory()
        self.env = os.environ | spec["env"] | {"DB": f"{self.data.name}/db", "SECRET": SECRET}
        self.env |= dict.fromkeys(("STRIPE", "RESEND", "STRIPE_URL", "RESEND_URL"), provider_url)
        self.env |= dict.fromkeys(("QUIET", "LEASE"), str(spec["quiet"]))
        self.env |= {"STRIPE_KEY": "sk_test_peers", "RESEND_KEY": "re_peers", "LAG": "20", "TIMEOUT": "20"}

    def start(self, wrapper=None, env=None):
        self.port = free_port()
        python, *rest = (part.replace("{port}", str(self.port)) for part in self.spec["command"])
        command = [python, wrapper, *(part for part in rest if part != "-S")] if wrapper else [python, *rest]
        env = self.env | {"PORT": str(self.port)} | (env or {})
        self.process = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
        wait_for(self.process, self.port)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        self.kill()
        self.data.cleanup()

    def be_quiet(self):
        time.sleep(self.spec["quiet"])

    def post(self, path, body=None, headers=None):
        return call(self.port, "POST", path, body, headers)

    def submit(self, key, **changes):
        body = {"key": key, "amount": 700, "currency": "usd", "email": "ann@example.com"} | changes
        if self.family == "cashier" or "orders" in self.design:
            body = {"order": "order-1", "amount": body["amount"]}
        path = {"refusing": "/charges", "cashier": f"/pay/{key}"}.get(self.family, f"/submit/{key}")
        return _state(self.post(path, body, {"Idempotency-Key": key}))

    def status(self, key):
        is_rest = self.family == "refusing"
        return _state(call(self.port, "GET", f"/charges/{key}") if is_rest else self.post(f"/status/{key}"))

    def settled(self, key):
        deadline = time.monotonic() + 5
        while (state := self.status(key)) in ("queued", "sending") and time.monotonic() < deadline:
            time.sleep(0.02)
        return state

    def resolve(self, key, verdict):
        if self.family == "refusing":
            return self.post(f"/charges/{key}/resolution", {"verdict": VERDICTS[verdict]})
        return self.post(f"/{verdict}/{key}")

    def call_back(self, intent, status, event_type=None):
        event = {"id": f"{intent['id']}-{status}", "type": event_type or EVENTS[status]}
        event["data"] = {"object": intent | {"status": status}}
        now = int(time.time())
        digest = hmac.digest(SECRET.encode(), f"{now}.{json.dumps(event)}".encode(), "sha256")
        self.post("/hook/stripe", event, {"Stripe-Signature": f"t={now},v1={digest.hex()}"})


def _state(reply):
    word = reply.get("state") or reply.get("error", "no reply")
    return WORDS.get(word, word)
