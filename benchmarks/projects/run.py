"""Runs indoubt on third-party projects, one at a time, and compares the verdicts with those recorded.

Each folder's runs.toml maps a setup's name to the arguments of `indoubt run`. The host app reads the name from SETUP.
"""

import argparse
import json
import os
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

HERE = Path(__file__).resolve().parent
VENV, REPORTS = HERE / ".venv", HERE / "build"
PROJECTS = sorted(path.parent.name for path in HERE.glob("*/runs.toml"))


def install() -> None:
    for command in (
        ["uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, VENV],
        ["uv", "pip", "install", "--quiet", "--python", VENV, "--requirements", "requirements.txt"],
        ["npm", "install", "--silent", "--no-package-lock", "--ignore-scripts", "--no-audit"],
    ):
        subprocess.run(command, cwd=HERE, check=True)


@contextmanager
def running_temporal() -> Iterator[dict[str, str]]:
    """A development server on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    address = f"127.0.0.1:{port}"
    command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    with subprocess.Popen([*command, "--log-level", "never"], stdout=subprocess.DEVNULL) as server:
        try:
            asking = ["temporal", "operator", "namespace", "describe", "--namespace", "default", "--address", address]
            deadline = time.monotonic() + 60
            while subprocess.run(asking, capture_output=True).returncode:
                if time.monotonic() > deadline:
                    sys.exit("Temporal's server did not start within 60 s")
                time.sleep(0.5)
            yield {"TEMPORAL_ADDRESS": address}
        finally:
            server.terminate()


def verdicts(report: dict) -> dict[str, str]:
    """Each result's kinds of finding, or its verdict where it has none."""
    if report["stopped"]:
        return {"stopped": report["stopped"]}
    return {
        result["scenario"]: ", ".join(sorted({finding["kind"] for finding in result["findings"]})) or result["verdict"]
        for result in report["results"]
    }


def run(project: str, setup: str, arguments: str, stores: dict[str, str]) -> dict[str, str]:
    report, page, log = (REPORTS / f"{project}-{setup}.{ending}" for ending in ("json", "html", "txt"))
    report.unlink(missing_ok=True)
    path = f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | stores | {"SETUP": setup, "PATH": path, "PYTHONPATH": str(HERE / "shared")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of many starts would compile the project again
    indoubt = Path(sys.executable).with_name("indoubt")
    command = [indoubt, "run", "--json", report, "--html", page, *shlex.split(arguments)]
    with log.open("w") as output:
        subprocess.run(command, cwd=HERE / project, env=env, stdout=output, stderr=output)
    return verdicts(json.loads(report.read_text())) if report.exists() else {"stopped": f"see {log}"}


def check(project: str, only: str, stores: dict[str, str], record: bool) -> bool:
    """Whether every setup gave its recorded verdicts."""
    file = HERE / project / "result.json"
    recorded = json.loads(file.read_text())["setups"] if file.exists() else {}
    setups = tomllib.loads((HERE / project / "runs.toml").read_text())
    if only and only not in setups:
        sys.exit(f"{project} has no setup {only}; it has {', '.join(setups)}")
    agrees = True
    for setup in [only] if only else setups:
        began = time.monotonic()
        found = run(project, setup, setups[setup], stores)
        print(f"{project}:{setup} ({time.monotonic() - began:.0f} s) {found}", flush=True)
        if record:
            recorded[setup] = found
            kept = {name: recorded[name] for name in setups if name in recorded}
            file.write_text(json.dumps({"format": 1, "setups": kept}, indent=2) + "\n")
        elif found != recorded.get(setup):
            print(f"  differs from the recorded {recorded.get(setup)}", flush=True)
            agrees = False
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", metavar="PROJECT[:SETUP]", help=f"default: {', '.join(PROJECTS)}")
    parser.add_argument("--record", action="store_true", help="write the verdicts to each result.json")
    options = parser.parse_args()
    chosen = [name.partition(":")[::2] for name in options.projects or PROJECTS]
    if unknown := [project for project, _ in chosen if project not in PROJECTS]:
        parser.error(f"no such project: {', '.join(unknown)}")
    needed = ["uv", "npm", *(["temporal"] if "temporal" in dict(chosen) else [])]
    if missing := [program for program in needed if not shutil.which(program)]:
        parser.error(f"not on PATH: {', '.join(missing)}")
    install()
    REPORTS.mkdir(exist_ok=True)
    running_stores = runpy.run_path(str(HERE.parents[1] / "examples/budget/stores.py"))["running"]
    agreed = []
    with running_stores() as stores:
        for project, only in chosen:
            with running_temporal() if project == "temporal" else nullcontext({}) as server:
                agreed.append(check(project, only, stores | server, options.record))
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the stores are stopped too
    sys.exit(main())
