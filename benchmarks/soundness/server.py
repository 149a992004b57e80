"""The desk as a real process: `python -S server.py PORT`. HTTP is on bare sockets, as imports are most of a start."""

import _thread
import json
import os
import socket
import sys
import time

from desk import Desk

CODES = {"failed": 402, "missing": 404, "refused": 409, "conflict": 422, "error": 500}


def read_message(stream):
    """The words of the first line, and the body."""
    first, length = stream.readline().decode().split(), 0
    while line := stream.readline().strip():
        if line.lower().startswith(b"content-length:"):
            length = int(line.partition(b":")[2])
    return first, stream.read(length)


def message(first, document, *headers):
    body = json.dumps(document) if document else ""
    framing = ("Content-Type: application/json", f"Content-Length: {len(body)}", "Connection: close")
    return "\r\n".join([first, *headers, *framing, "", body]).encode()


class Machine:
    now = staticmethod(time.monotonic)

    def __init__(self):
        self.lag = float(os.environ["LAG"])
        self._journal = open(os.environ["JOURNAL"], "a+b", buffering=0)  # noqa: SIM115, PTH123
        self._locks = {}

    def load(self):
        self._journal.seek(0)
        return dict(json.loads(line) for line in self._journal.read().splitlines())

    def save(self, sale, row):
        self._journal.write(json.dumps([sale, row]).encode() + b"\n")

    def lock(self, name):
        return self._locks.setdefault(name, _thread.allocate_lock())

    def later(self, function, *arguments):
        _thread.start_new_thread(function, arguments)

    def charge(self, reference, amount, key):
        headers = [f"Idempotency-Key: {key.replace(' ', '.')}"] if key else []
        status, document = self._call("POST /payments", {"reference": reference, "amount": amount}, *headers)
        if status is None:
            return "silence"
        if status < 300:
            return "paid" if document else "garbage"
        return "5xx" if status >= 500 else "409" if status == 409 else "failed"

    def find(self, reference):
        status, document = self._call(f"GET /payments?reference={reference.replace(' ', '%20')}", None)
        return bool(document["data"]) if status == 200 and document else None

    def _call(self, request, document, *headers):
        port = int(os.environ["PROVIDER_PORT"])
        headers = (f"Host: 127.0.0.1:{port}", f"X-API-Key: {os.environ['PROVIDER_KEY']}", *headers)
        try:
            with socket.socket() as connection, connection.makefile("rb") as stream:
                connection.connect(("127.0.0.1", port))
                connection.sendall(message(f"{request} HTTP/1.1", document, *headers))
                first, body = read_message(stream)
            return (int(first[1]), json.loads(body)) if first else (None, None)
        except OSError:
            return None, None
        except ValueError:
            return int(first[1]), None


def answer(desk, connection):
    with connection, connection.makefile("rb") as stream:
        first, body = read_message(stream)
        if first:
            verb, *arguments = first[1].split("/")[1:]
            state = getattr(desk, verb)(*arguments, **json.loads(body or "{}"))
            connection.sendall(message(f"HTTP/1.1 {CODES.get(state, 200)} -", {"state": state}))


if __name__ == "__main__":
    desk = Desk(dict(choice.split("=") for choice in os.environ["DESIGN"].split(",")), Machine())
    desk.start()
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])), backlog=256)
    while True:
        desk.host.later(answer, desk, listener.accept()[0])
