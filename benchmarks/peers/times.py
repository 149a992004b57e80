"""Time to verdict on examples/refusing: the same experiments through each tool, from exec to exit."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from defects import row
from launching import AGENTRAAS, BY_HAND, HERE, INDOUBT, OBLIGATION, TOOLS, run_agentraas, run_pytest
from timing import BIN, BOOT, EXAMPLES, ONLY_FIVE, slow_copy

import indoubt

Command = Callable[[], subprocess.CompletedProcess[str]]


def commands(folder: Path, config: Path) -> dict[str, dict[str, Command]]:
    is_slow = (config.parent / "slow.py").exists()
    scripts = [str(config.with_name(name)) for name in ["slow.py"] * is_slow + ["service.py"]]
    service = {"name": "refusing", "family": "refusing", "design": [], "env": {}}
    service |= {"command": [sys.executable, *scripts], "quiet": indoubt.load_config(config).service.quiet}

    def own(*command: object) -> Command:
        return partial(subprocess.run, command, capture_output=True, text=True)

    def pytest(*arguments: str) -> Command:
        return partial(run_pytest, folder, [service], *arguments)

    def by_hand(*arguments: str) -> Command:
        return pytest("-p", "no:due_work_harness", *arguments)

    one = (sys.executable, HERE / "one_experiment.py", config)
    return {
        "The five checks": {
            INDOUBT: own(BIN / "indoubt", "run", config, *ONLY_FIVE),
            BY_HAND: by_hand("by_hand/five_checks.py", "-n2"),
        },
        "A kill in both worlds, and a retry": {
            INDOUBT: own(*one, "retried after a kill"),
            # For two tests, a second worker repays its start only if the service is slow.
            BY_HAND: by_hand("by_hand/five_checks.py::test_kill_and_retry", "-n2" if is_slow else "-n0"),
            OBLIGATION: pytest("obligation/histories.py::test_deaths"),
        },
        "A lost ack, and a retry": {
            INDOUBT: own(*one, "retried after a lost ack"),
            BY_HAND: by_hand("by_hand/five_checks.py::test_lost_ack"),
            OBLIGATION: pytest("obligation/histories.py::test_lost_ack"),
            AGENTRAAS: partial(run_agentraas, folder, service, "lost-response"),
        },
    }


def seconds_of(command: Command) -> float:
    began = time.monotonic()
    result = command()
    if result.returncode:
        sys.exit(f"{result.args} did not pass a correct service:\n{result.stdout}{result.stderr}")
    return time.monotonic() - began


def report(folder: Path) -> None:
    row("boot", "experiments", *TOOLS, "fastest peer / indoubt")
    row(*["---"] * (3 + len(TOOLS)))
    with tempfile.TemporaryDirectory() as scratch:
        quick = Path(shutil.copytree(EXAMPLES / "refusing", Path(scratch, "quick"))) / "indoubt.toml"
        for boot, config in ((f"{BOOT:g} s", slow_copy("refusing", Path(scratch))), ("at once", quick)):
            for name, by_tool in commands(folder, config).items():
                seconds = {tool: seconds_of(command) for tool, command in by_tool.items()}
                ratio = min(value for tool, value in seconds.items() if tool != INDOUBT) / seconds[INDOUBT]
                row(
                    boot,
                    name,
                    *(f"{seconds[tool]:.1f} s" if tool in seconds else "n/a" for tool in TOOLS),
                    f"{ratio:.2f}",
                )
