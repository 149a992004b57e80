"""Runs indoubt on one design. `python benchmarks/soundness/trial.py DESIGN` shows the report and the right verdicts."""

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path

from designs import from_name
from model import right_verdicts

import indoubt

SCENARIOS = [*indoubt.FIVE_CHECKS, "bad-reply"]
SERVER = Path(__file__).with_name("server.py")
CONFIG = """
[service]
start = {start}
quiet = "{quiet}s"
{recover}

[gate]
toxiproxy = false

[providers.ietf]
window = "{window}"
lag = "{lag}s"

[env]
DESIGN = "{name}"
"""
THE_SAME_FOR_ALL = """
JOURNAL = "{data_dir}/journal"
PROVIDER_PORT = "{ietf.port}"
PROVIDER_KEY = "{ietf.api_key}"
LAG = "{ietf.lag}"

[operations.sale]
submit = { http = "POST /submit/{id}", json = { amount = "{amount}" } }
status = { http = "GET /status/{id}" }
resolve.applied = { http = "POST /resolve/{id}/applied" }
resolve.not_applied = { http = "POST /resolve/{id}/not_applied" }
resolve.rerun = { http = "POST /resolve/{id}/rerun" }
answers.refused_unknown = { status = 409 }
answers.key_conflict = { status = 422 }
answers.no_record = { status = 404 }
answers.not_applied = { status = 402 }
answers.applied = { json = { state = "paid" } }
answers.unknown = { json = { state = "unknown" } }
answers.accepted = [{ json = { state = "queued" } }, { json = { state = "sending" } }]
"""


def run(name, only=SCENARIOS, lag=0.5):
    design = from_name(name)
    head = CONFIG.format(
        start=json.dumps(shlex.join([sys.executable, "-S", str(SERVER)]) + " {port}"),
        quiet=0.3,
        recover='recover = { http = "POST /sweep" }' if design["sweep"] != "none" else "",
        window="24h" if design["provider"] == "keyed" else "none",
        lag=600 if design["lookup"] == "hasty" else lag,
        name=name,
    )
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "indoubt.toml")
        config.write_text(f'{head}{THE_SAME_FOR_ALL}policy = "{design["policy"]}"\n')
        return indoubt.run(config, only=only)


def trial(name):
    finished = run(name)
    return {
        "design": name,
        "verdicts": {result.scenario: str(result.verdict) for result in finished.results},
        "why": {
            result.scenario: [f"{one.kind}: {one.message}" for one in result.findings] or result.reason
            for result in finished.results
        },
        "stopped": finished.stopped,
        "load": os.getloadavg()[0],
    }


def grades(record):
    """By scenario, how indoubt's verdict compares with the model's."""
    right = right_verdicts(from_name(record["design"]))
    return {scenario: _grade(record["verdicts"].get(scenario), allowed) for scenario, allowed in right.items()}


def _grade(verdict, allowed):
    if verdict in allowed:
        return f"right {verdict}" if len(allowed) == 1 else "not fixed"
    if verdict == "fail":
        return "false alarm"
    return "miss" if verdict == "pass" else "no verdict"


if __name__ == "__main__":
    indoubt.Terminal().report(run(sys.argv[1], sys.argv[2:] or SCENARIOS))
    print(right_verdicts(from_name(sys.argv[1])))
