"""Each interface at its usual size and at ten times that: python benchmarks/ten_times.py [WORDS OF A ROW...]

The service is examples/refusing as it is, which starts at once, so that the time is mostly indoubt's own.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from timing import EXAMPLES, timed, with_operations

from indoubt import FIVE_CHECKS
from no_config import JOB

FROM_PYTHON = "import indoubt, sys; sys.exit(indoubt.run(sys.argv[1]).exit_status)"
CHATTY = """
import runpy, sys
from http.server import BaseHTTPRequestHandler
BaseHTTPRequestHandler.log_request = lambda *_: sys.stderr.write(("x" * 99 + "\\n") * {lines})
runpy.run_path("service.py", run_name="__main__")
"""
LOSES_AN_ACK = """
import pytest
from urllib.request import Request, urlopen

@pytest.mark.parametrize("number", range({tests}))
def test_lost_ack(indoubt_provider, indoubt_gate, indoubt_ledger, number):
    stripe = indoubt_provider("stripe")
    headers = {{"Authorization": f"Bearer {{stripe.api_key}}"}}
    with indoubt_gate.lose_acks(), pytest.raises(OSError):
        urlopen(Request(stripe.url + "/v1/charges", b"amount=500&currency=usd&source=tok_visa", headers))
    assert len(indoubt_ledger.effects) == 1
"""


def five_checks(config, operations=1):
    config.write_text(f"only = {json.dumps(FIVE_CHECKS)}\n{config.read_text()}")
    return with_operations(config, operations)


def with_log(config, lines):
    config.with_name("chatty.py").write_text(CHATTY.format(lines=lines))
    config.write_text(config.read_text().replace("python service.py", "python chatty.py"))
    return "indoubt", "run", five_checks(config)


def fixtures(config, tests):
    config.with_name("test_own.py").write_text(LOSES_AN_ACK.format(tests=tests))
    return "pytest", "test_own.py"


def command(config, emails):
    config.with_name("job.py").write_text(JOB)
    return "indoubt", "run", "--", "python", "job.py", "{resend.url}", "{data_dir}", emails


def explore(config, schedules):
    return "indoubt", "explore", config, "--seed=1", "--budget=1h", f"--schedules={schedules}"


ROWS = {  # each with its usual size
    "`run`, the five checks: operations": (2, lambda config, size: ("indoubt", "run", five_checks(config, size))),
    "`pytest`, the same: operations": (2, lambda config, size: ("pytest", five_checks(config, size))),
    "`indoubt.run`, the same: operations": (
        2,
        lambda config, size: ("python", "-c", FROM_PYTHON, five_checks(config, size)),
    ),
    "`run`, the catalogue: operations": (2, lambda config, size: ("indoubt", "run", with_operations(config, size))),
    "`run`: log lines for each request": (1_000, with_log),
    "pytest's fixtures: tests": (50, fixtures),
    "`run --`: emails": (3, command),
    "`explore`: schedules": (300, explore),
}


def measure(make, size):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(EXAMPLES / "refusing", Path(scratch, "shop")))
        result = timed(*make(folder / "indoubt.toml", size), cwd=folder)
    if result.status:
        sys.exit(f"it did not pass at size {size}: exit {result.status}")
    return result


def main():
    print("| what grows | sizes | wall time | x | peak memory |\n" + "| --- " * 5 + "|")
    for name, (size, make) in ROWS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            usual, large = measure(make, size), measure(make, 10 * size)
            print(
                f"| {name} | {size:,}, {10 * size:,} | {usual.seconds:.1f} s, {large.seconds:.1f} s "
                f"| {large.seconds / usual.seconds:.1f} | {usual.peak_mb:.0f} MB, {large.peak_mb:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
