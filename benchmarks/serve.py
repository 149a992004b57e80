"""Charges a second from one keep-alive client: `indoubt serve stripe` beside other fakes, then with 100,000 stored.

python benchmarks/serve.py [--localstripe PYTHON] [--stripe-mock PROGRAM]
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection

import psutil
from timing import BIN

BATCH, TURNS = 100, 15
CHARGE = "amount=3011&currency=usd&metadata[order]={key}&source={source}"
PAYMENT = "amount=3011&currency=usd&metadata[order]={key}&payment_method=pm_card_visa&confirm=true"

# localstripe listens on every address and keeps its state in one file in /tmp. Its work stays the same.
CONTAINED_LOCALSTRIPE = """
import builtins, socket, sys
real_open, real_bind = open, socket.socket.bind
builtins.open = lambda path, *a, **k: real_open("state" if path == "/tmp/localstripe.pickle" else path, *a, **k)
socket.AF_INET6 = socket.AF_INET
socket.socket.bind = lambda self, address: real_bind(self, ("127.0.0.1", address[1]))
from localstripe.server import start
start()
"""


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self.process = psutil.Process(pid)
        self.connection = HTTPConnection("127.0.0.1", port)
        self.source = "tok_visa"

    def call(self, method: str, path: str, form: str = "") -> bytes:
        key = str(uuid.uuid4())
        headers = {
            "Authorization": "Bearer sk_test_12345",
            "Content-Type": "application/x-www-form-urlencoded",
            "Idempotency-Key": key,
        }
        self.connection.request(method, path, form.format(key=key, source=self.source).encode(), headers)
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            sys.exit(f"{method} {path}: {response.status} {body[:300]!r}")
        return body

    def timed(self, count: int, method: str, path: str, form: str = "") -> tuple[float, float]:
        """Seconds a request: of wall time, and of the server's CPU."""
        cpu, began = sum(self.process.cpu_times()[:2]), time.perf_counter()
        for _ in range(count):
            self.call(method, path, form)
        return (time.perf_counter() - began) / count, (sum(self.process.cpu_times()[:2]) - cpu) / count


@contextmanager
def running(*command: object) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [str(part).replace("{port}", str(port)) for part in command]
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            server = Server(process.pid, port)
            while process.poll() is None:
                try:
                    server.connection.connect()
                    break
                except ConnectionRefusedError:
                    time.sleep(0.05)
            else:
                sys.exit(f"{arguments[0]} ended with status {process.returncode}")
            yield server
        finally:
            process.terminate()
            process.wait()


def empty(name: str, server: Server) -> None:
    if name == "indoubt":
        server.call("POST", "/_indoubt/reset")
    elif name == "localstripe":
        server.call("DELETE", "/_config/data")
        card = "type=card&card[number]=4242424242424242&card[exp_month]=12&card[exp_year]=2040&card[cvc]=123"
        server.source = json.loads(server.call("POST", "/v1/payment_methods", card))["id"]


def report(label: str, turns: list[tuple[float, float]], of: float | None = None) -> float:
    wall, cpu = statistics.median(wall for wall, _ in turns), statistics.mean(cpu for _, cpu in turns)
    ratio = f"  {of / wall:5.2f}x" if of else ""
    print(f"{label:48} {1 / wall:6.0f} a second  {cpu * 1000:6.2f} ms of server CPU each{ratio}")
    return wall


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--localstripe", metavar="PYTHON", help="the Python of a virtual environment that has it")
    parser.add_argument("--stripe-mock", metavar="PROGRAM")
    parser.add_argument("--stored", type=int, default=100_000)
    options = parser.parse_args()
    indoubt = (BIN / "indoubt", "serve", "stripe", "--port", "{port}")
    commands: dict[str, tuple[object, ...]] = {"indoubt": indoubt}
    if options.localstripe:
        commands["localstripe"] = (options.localstripe, "-c", CONTAINED_LOCALSTRIPE, "--from-scratch", "--port={port}")
    if options.stripe_mock:
        commands["stripe-mock"] = (options.stripe_mock, "-http-addr=127.0.0.1:{port}", "-https-addr=127.0.0.1:0")

    with ExitStack() as stack:
        servers = {name: stack.enter_context(running(*command)) for name, command in commands.items()}
        # Turn about, so that a busy moment of the machine slows all alike. localstripe slows as it fills, so each
        # turn starts empty, and the short ones show it at its best.
        for batch, count in ((10, 10 * TURNS), (BATCH, TURNS)):
            turns: dict[str, list[tuple[float, float]]] = {name: [] for name in servers}
            for _ in range(count):
                for name, server in servers.items():
                    empty(name, server)
                    turns[name].append(server.timed(batch, "POST", "/v1/charges", CHARGE))
            peer = turns.get("localstripe")
            for name in servers:
                of = peer and statistics.median(wall for wall, _ in peer)
                report(f"{name}, the first {batch} charges", turns[name], of or None)

        fresh, full = servers["indoubt"], stack.enter_context(running(*indoubt))
        empty("indoubt", fresh)
        fresh.timed(BATCH, "POST", "/v1/payment_intents", PAYMENT)
        oldest = json.loads(full.call("POST", "/v1/payment_intents", PAYMENT))["id"]
        tenths = [full.timed(options.stored // 10, "POST", "/v1/payment_intents", PAYMENT) for _ in range(10)]
        report(
            "storing confirmed intents, the last tenth",
            tenths[-1:],
            report("storing confirmed intents, the first tenth", tenths[:1]),
        )
        print(f"memory with {options.stored:,} stored: {full.process.memory_info().rss / 1e6:.0f} MB")

        pages = {
            "a page of 10": "/v1/payment_intents",
            "a page from before they were made": "/v1/payment_intents?created[lt]=1",
            "a page from after they were made": "/v1/payment_intents?created[gt]=99999999999",
            "a page of events of one type": "/v1/events?type=charge.succeeded",
        }
        asked = [(label, "GET", path, "") for label, path in pages.items()]
        for label, *request in [*asked, ("charges", "POST", "/v1/charges", CHARGE)]:
            fresh.connection.close()  # it has been idle
            pairs = [(fresh.timed(BATCH, *request), full.timed(BATCH, *request)) for _ in range(TURNS)]
            before = report(f"{label}, {BATCH} stored", [pair[0] for pair in pairs])
            report(f"{label}, {options.stored:,} stored", [pair[1] for pair in pairs], before)
        report("the oldest page", [full.timed(BATCH, "GET", f"/v1/payment_intents?ending_before={oldest}")])


if __name__ == "__main__":
    main()
