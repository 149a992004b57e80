"""How fast `explore` judges schedules on the 2 s-boot service, and the planted defects that only it finds."""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from timing import BIN, BOOT, EXAMPLES, slow_copy, timed

import indoubt

sys.path.insert(0, str(EXAMPLES.parent / "tests"))

from exploring.planted import DEFECTS, booth

SEEDS = (1, 2, 3)


def rate(folder: Path) -> None:
    """Against the most that one restart for each schedule could do: the boot alone, with no step or quiet period."""
    config = slow_copy("refusing", folder)
    saved = config.with_name("run.json")
    result = timed("indoubt", "explore", config, "--seed=1", "--json", saved)
    run = json.loads(saved.read_text())
    judged, tried = map(int, re.findall(r"\d+", run["notes"][0])[:2])
    a_minute = judged / result.seconds * 60
    print(f"exit {result.status}: judged {judged} of {tried} in {result.seconds:.1f} s, {run['service_starts']} starts")
    print(f"{a_minute:.0f} a minute, {a_minute / (60 / BOOT):.1f}x one restart for each", flush=True)


def defects(folder: Path) -> None:
    print("| defect | the catalogue | seed | finding | steps | found and shrunk in |\n" + "| --- " * 6 + "|")
    for defect in DEFECTS:
        config = booth(folder, defect)
        catalogue = indoubt.run(config).exit_status
        for seed in SEEDS:
            began = time.monotonic()
            failure = indoubt.explore(config, seed=seed).failure
            found = f"{failure.finding.kind} | {failure.schedule}" if failure else "none | "
            print(f"| {defect} | exit {catalogue} | {seed} | {found} | {time.monotonic() - began:.0f} s |", flush=True)


def main() -> None:
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        for part in (rate, defects):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(scratch))


if __name__ == "__main__":
    main()
