"""The child's entry point: it puts the named points around the provider call, then runs the service unchanged."""

import io
import os
import runpy
import sys
from http.client import HTTPConnection
from pathlib import Path

sys.argv = sys.argv[1:]
sys.path.insert(0, str(Path(sys.argv[0]).parent))
send, receive = HTTPConnection.request, HTTPConnection.getresponse


def fires(point):
    """The protocol of `fault_fires`, whose import would add pydantic and pytest to every start."""
    marker = Path(os.environ["DUE_WORK_FAULT_MARKER"])
    if os.environ["DUE_WORK_FAULT"] != point or marker.exists():
        return False
    marker.touch()
    return True


def die_at(point):
    if fires(point):
        os._exit(1)


def request(self, method, url, body=None, headers=(), **options):
    self.is_the_seam = method == "POST" and url.startswith(os.environ["SEAM"])
    if self.is_the_seam:
        die_at("before_send")
        if fires("lands_late"):
            headers = {**headers, "Land-Late": "yes"}
    send(self, method, url, body, dict(headers), **options)


def getresponse(self):
    reply = receive(self)
    if self.is_the_seam:
        die_at("after_send")
        if fires("reply_lost"):
            raise ConnectionResetError
        for status in (200, 409, 500, 502):
            if fires(f"garbage_{status}"):
                reply = io.BytesIO(b"<html>")
                reply.status = status
    return reply


HTTPConnection.request, HTTPConnection.getresponse = request, getresponse
if os.environ["DUE_WORK_FAULT"] == "after_queueing":
    import store

    move = store.move
    store.move = lambda *arguments, **options: (move(*arguments, **options), die_at("after_queueing"))[0]
runpy.run_path(sys.argv[0], run_name="__main__")
