"""A charge through the gate against one through bare mitmproxy, from one keep-alive client."""

import http.client
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from timing import BIN

from indoubt.service.ports import reserve_port

GATE = """
import sys, pathlib
from indoubt.by_hand.bench import Bench
with Bench(pathlib.Path()) as bench:
    bench.provider("stripe", port=int(sys.argv[1]))
    sys.stdin.read()
"""
# The least that mitmproxy can do: no upstream and no provider, only a fixed reply.
FIXED_REPLY = """
from mitmproxy import http
def request(flow):
    flow.response = http.Response.make(200, b"x" * 900)
"""
HEADERS = {"Authorization": "Bearer sk_test_1", "Content-Type": "application/x-www-form-urlencoded"}


def connect(port: int) -> http.client.HTTPConnection:
    deadline = time.monotonic() + 30
    while True:
        try:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.connect()
            return connection
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def milliseconds_each(connection: http.client.HTTPConnection, count: int = 500) -> float:
    began = time.perf_counter()
    for number in range(count):
        connection.request("POST", "/v1/charges", f"amount={1000 + number}&currency=usd&source=tok_visa", HEADERS)
        reply = connection.getresponse()
        assert (reply.status, bool(reply.read())) == (200, True)
    return (time.perf_counter() - began) / count * 1000


def main() -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / "fixed.py").write_text(FIXED_REPLY)
        fake, gate, forwarding, fixed = (stack.enter_context(reserve_port()).getsockname()[1] for _ in range(4))

        def mitmdump(port: int) -> list[object]:
            mode = f"reverse:http://127.0.0.1:{fake}@127.0.0.1:{port}"
            return [BIN / "mitmdump", "-q", "--set", f"confdir={scratch}", "--mode", mode]

        for command in (
            [BIN / "indoubt", "serve", "stripe", "--port", fake],
            [sys.executable, "-c", GATE, gate],
            mitmdump(forwarding),
            [*mitmdump(fixed), "-s", scratch / "fixed.py"],
        ):
            process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
        connect(fake).close()
        ways = {"the gate": gate, "mitmdump in front of the same fake": forwarding, "mitmdump, fixed reply": fixed}
        connections = {name: connect(port) for name, port in ways.items()}
        rounds = [{name: milliseconds_each(one) for name, one in connections.items()} for _ in range(7)]
    medians = {name: statistics.median(one[name] for one in rounds) for name in ways}
    for name, each in medians.items():
        print(f"| {name} | {each:.2f} ms | {medians['the gate'] / each:.2f} |")


if __name__ == "__main__":
    main()
