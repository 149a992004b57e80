"""On the budget service: what grants and settlements cost in starts, and who bounds `settle-hammer`.

python examples/budget/stores.py python benchmarks/hammer.py
"""

import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import astuple, dataclass, replace
from itertools import groupby

import psutil
from timing import BIN, EXAMPLES

import indoubt
from indoubt_scenarios import settle_hammer

BUDGET = EXAMPLES / "budget"
WITHOUT_SWEEPS = ["grant-single-use", "settle-once", "settle-tolerance", "settle-hammer"]
CALLERS, REPEATS = 16, 3
MOST_STARTS, MOST_SLOWDOWN = 3, 1.5
PLAIN_CLIENTS = {"new connections": False, "keep-alive": True}

Work = list[list[list[tuple[str, bytes]]]]  # for each settlement, its bursts of (step, body)


@dataclass
class Cost:
    wall: float
    client: float
    service: float
    postgres: float

    def __sub__(self, earlier: Cost) -> Cost:
        return Cost(*(now - then for now, then in zip(astuple(self), astuple(earlier), strict=True)))


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def so_far() -> Cost:
    """PostgreSQL is the other child of stores.py."""
    me = psutil.Process()
    service = [one for one in me.children(recursive=True) if "serve" in one.cmdline()]
    postgres = [one for one in me.parent().children(recursive=True) if one.name() == "postgres"]
    spent = (sum(sum(one.cpu_times()[:4]) for one in group) for group in (service, postgres))
    return Cost(time.monotonic(), time.process_time(), *spent)


def by_harness() -> tuple[Cost, Work]:
    (experiment,), costs = settle_hammer.scenario.experiments, []

    async def metered(action: indoubt.Action, case: str) -> None:
        before = so_far()
        await experiment.script(action, case)
        costs.append(so_far() - before)

    scenario = replace(settle_hammer.scenario, experiments=[replace(experiment, script=metered)])
    run = indoubt.run(BUDGET, scenarios=[scenario])
    if run.results[0].verdict != "pass":
        sys.exit("settle-hammer did not pass")
    items = defaultdict(list)
    for step in indoubt.only(indoubt.Asked, run.history.events):
        if step.item:
            items[step.item].append((step.step, step.request.split(" ", 2)[2].encode()))
    return costs[0], [[list(burst) for _, burst in groupby(sent, lambda one: one[0])] for sent in items.values()]


async def replay(port: int, work: Work, keep_open: bool) -> Cost:
    """Bare sockets: about the least that a client can do. indoubt opens a connection for each request."""
    idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def post(path: str, body: bytes) -> dict[str, str]:
        reader, writer = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
        head = f"POST {path} HTTP/1.1\r\nHost: b\r\nX-Principal: p\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.write(head.encode() + body)
        length = (await reader.readuntil(b"\r\n\r\n")).partition(b"Content-Length: ")[2].split()[0]
        reply = json.loads(await reader.readexactly(int(length)))
        if keep_open:
            idle.append((reader, writer))
        else:
            writer.close()
        return reply

    async def caller() -> None:
        for ((_, reserve),), settles in left:
            held = await post("/reservations", json.dumps(json.loads(reserve) | {"execution": execution}).encode())
            await asyncio.gather(*(post(f"/reservations/{held['id']}/settle", body) for _, body in settles))

    execution, left = (await post("/executions", b""))["id"], iter(work)
    before = so_far()
    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    return so_far() - before


def by_minimal_client(work: Work, keep_open: bool) -> Cost:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    env = os.environ | {"ORG_SECRET": "-", "STRIPE_KEY": "-", "UPKEEP_SECONDS": "3600", "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-m", "budget"]
    subprocess.run([*command, "reset", "100000000"], cwd=BUDGET, env=env, check=True)
    with subprocess.Popen([*command, "serve", str(port)], cwd=BUDGET, env=env, stdout=subprocess.PIPE) as service:
        try:
            service.stdout.readline()  # it prints its address once it listens
            return asyncio.run(replay(port, work, keep_open))
        finally:
            service.kill()


def main() -> None:
    if "DATABASE_URL" not in os.environ:
        sys.exit(__doc__)
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    run = indoubt.run(BUDGET, only=WITHOUT_SWEEPS)
    print(f"{', '.join(WITHOUT_SWEEPS)}: {run.service_starts} starts, {run.seconds:.1f} s, exit {run.exit_status}")

    costs = defaultdict(list)
    for _ in range(REPEATS):
        cost, work = by_harness()
        costs["indoubt"].append(cost)
        for name, keep_open in PLAIN_CLIENTS.items():
            costs[name].append(by_minimal_client(work, keep_open))
    print(f"settle-hammer: {sum(len(burst) for item in work for burst in item):,} requests, median of {REPEATS}")
    print(f"{'seconds':16}{'wall':>8}{'client CPU':>12}{'service CPU':>13}{'PostgreSQL CPU':>16}")
    medians = {name: median(each) for name, each in costs.items()}
    for name, cost in medians.items():
        print(f"{name:16}{cost.wall:8.2f}{cost.client:12.2f}{cost.service:13.2f}{cost.postgres:16.2f}")
    met = [not run.exit_status, run.service_starts <= MOST_STARTS]
    for name in PLAIN_CLIENTS:
        # Each against the run beside it, which shared the machine's load.
        ratios = [ours.wall / plain.wall for ours, plain in zip(costs["indoubt"], costs[name], strict=True)]
        slowdown, spread = statistics.median(ratios), f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"wall, indoubt over {name}: {slowdown:.2f} ({spread}), target at most {MOST_SLOWDOWN}")
        met.append(slowdown <= MOST_SLOWDOWN)
    share = medians["indoubt"].client / medians["indoubt"].service
    print(f"CPU, indoubt over the service: {share:.2f}, target under 1")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    sys.exit(not all(met) or share >= 1)


if __name__ == "__main__":
    main()
