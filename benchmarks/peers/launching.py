"""The command of each peer, on services described as its suite expects them."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SUITES = HERE / "suites"
INDOUBT, BY_HAND, OBLIGATION, AGENTRAAS = TOOLS = ("indoubt", "by-hand", "pytest-obligation", "agentraas-chaos")


def install(folder: Path) -> None:
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, folder / "venv"], check=True)
    pinned = ["--compile-bytecode", "-r", HERE / "requirements.txt"]
    subprocess.run([uv, "pip", "install", "-q", "-p", folder / "venv/bin/python", *pinned], check=True)


def _run(folder: Path, services: list[dict], *arguments: object) -> subprocess.CompletedProcess[str]:
    env = os.environ | {"SERVICES": json.dumps(services), "OUTCOMES": str(folder / "outcomes.jsonl")}
    command = [folder / "venv/bin/python", *map(str, arguments)]
    return subprocess.run(command, cwd=SUITES, env=env, capture_output=True, text=True)


def run_pytest(folder: Path, services: list[dict], *arguments: str) -> subprocess.CompletedProcess[str]:
    return _run(folder, services, "-m", "pytest", *arguments)


def run_agentraas(folder: Path, service: dict, fault: str) -> subprocess.CompletedProcess[str]:
    return _run(folder, [service], "under_chaos.py", fault)
