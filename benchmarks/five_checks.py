"""The five checks against the limit that a service's own starts and quiet periods set."""

import statistics
import tempfile
from pathlib import Path

from timing import BOOT, ONLY_FIVE, QUIET, slow_copy, timed, timed_run, with_operations

LIMIT = 3 * (BOOT + QUIET)  # none of these has a `setup`


def row(name: str, config: Path, *options: str, repeats: int = 1) -> None:
    runs = [timed_run(config, *ONLY_FIVE, *options) for _ in range(repeats)]
    seconds = statistics.median(result.seconds for result, _ in runs)
    starts = max(saved["service_starts"] for _, saved in runs)
    peak = max(result.peak_mb for result, _ in runs)
    print(f"| {name} | {starts} | {seconds:.1f} s | {seconds / LIMIT:.2f} | {peak:.0f} MB |", flush=True)


def main() -> None:
    print(f"| run | starts | wall time | x the limit of {LIMIT:g} s | peak memory |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        refusing = slow_copy("refusing", Path(scratch))
        row("refuses an unknown", refusing, repeats=5)
        row("reconciles by lookup", slow_copy("lookup", Path(scratch)), repeats=3)
        row("refuses, 10 operations", with_operations(refusing, 10), repeats=3)
        row("one request at a time", slow_copy("single-threaded", Path(scratch)))
        row("refuses, `--isolate`", refusing, "--isolate")
    for arguments in (["demo"], ["--help"]):
        seconds = statistics.median(timed("indoubt", *arguments).seconds for _ in range(3))
        print(f"`indoubt {arguments[0]}`: {seconds:.2f} s")


if __name__ == "__main__":
    main()
