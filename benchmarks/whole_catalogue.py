"""The whole catalogue against the five checks, and 20 operations against one."""

import sys
import tempfile
from pathlib import Path

from timing import ONLY_FIVE, slow_copy, timed_run, with_operations

MOST_STARTS, MOST_TIMES = 10, 3


def row(name: str, config: Path, *options: str, against: float = 0.0) -> tuple[float, int]:
    result, saved = timed_run(config, *options)
    experiments, starts = sum(one["experiments"] for one in saved["results"]), saved["service_starts"]
    ratio = f"{result.seconds / against:.2f}" if against else ""
    print(f"| {name} | {experiments} | {starts} | {result.seconds:.1f} s | {ratio} |", flush=True)
    return result.seconds, starts


def main() -> None:
    print("| run | experiments | starts | wall time | x the row above |\n| --- | --- | --- | --- | --- |")
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for example in ("refusing", "same-key"):
            config = slow_copy(example, Path(scratch))
            five, _ = row(f"{example}: the five checks", config, *ONLY_FIVE)
            whole, starts = row("the catalogue", config, against=five)
            many, _ = row("the catalogue, 20 operations", with_operations(config, 20), against=whole)
            met &= starts <= MOST_STARTS and whole < MOST_TIMES * five and many < MOST_TIMES * whole
    sys.exit(0 if met else "a target was missed")


if __name__ == "__main__":
    main()
