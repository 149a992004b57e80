"""What the benchmarks share: a slow-booting copy of an example, and a timed command."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from indoubt import FIVE_CHECKS

EXAMPLES = Path(__file__).parent.parent / "examples"
BIN = Path(sys.executable).parent
BOOT, QUIET = 2.0, 1.0
ONLY_FIVE = [f"--only={check}" for check in FIVE_CHECKS]

# Sleeps until the process is BOOT seconds old less what the example itself needs, then runs it.
_LAUNCHER = f"""
import runpy, sys, time
time.sleep({BOOT} - 0.06)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@dataclass
class Timed:
    seconds: float
    peak_mb: float
    status: int


def slow_copy(example: str, folder: Path) -> Path:
    """The example's config, with a service that takes BOOT seconds to start and `quiet` set to QUIET."""
    config = Path(shutil.copytree(EXAMPLES / example, folder / example)) / "indoubt.toml"
    (config.parent / "slow.py").write_text(_LAUNCHER)
    text = config.read_text().replace('start = "python ', 'start = "python slow.py ')
    config.write_text(re.sub(r'quiet = ".*?"', f'quiet = "{QUIET:g}s"', text))
    return config


def with_operations(config: Path, count: int) -> Path:
    text = config.read_text()
    operation = text[text.index("[operations.") :]
    copies = (re.sub(r"\[operations\.(\w+)", rf"[operations.\g<1>{number}", operation) for number in range(1, count))
    many = config.with_name(f"{count}.toml")
    many.write_text("\n".join([text, *copies]))
    return many


def timed(program: str, *arguments: object, cwd: Path | None = None) -> Timed:
    """Wall time from exec to exit, and the peak memory of the largest process."""
    env = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    began = time.monotonic()
    process = subprocess.Popen(
        [BIN / program, *map(str, arguments)], env=env, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timed(time.monotonic() - began, peak, process.returncode)


def timed_run(config: Path, *options: str) -> tuple[Timed, dict]:
    saved = config.with_name("run.json")
    result = timed("indoubt", "run", config, "--json", saved, *options)
    if result.status:
        sys.exit(f"{config} did not pass: exit {result.status}")
    return result, json.loads(saved.read_text())
