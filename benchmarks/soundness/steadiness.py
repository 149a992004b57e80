"""Runs the same generated services again and again on a busy machine. Exits 1 if a verdict changes."""

import argparse
import os
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import islice

from designs import designs
from pool import add_options, run_all

# It ends by itself if this script is killed.
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--services", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--busy", type=int, default=os.cpu_count(), help="spinning processes; by default one a core")
    options = parser.parse_args()
    with ExitStack() as stack:
        for _ in range(options.busy):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-S", "-c", SPIN])).kill)
        records = run_all([*islice(designs(options.seed), options.services)] * options.repeats, options)
    seen = defaultdict(Counter)
    for record in records:
        for scenario, verdict in record["verdicts"].items():
            seen[record["design"], scenario][verdict] += 1
    changed = {case: verdicts for case, verdicts in seen.items() if len(verdicts) > 1}
    for (design, scenario), verdicts in changed.items():
        print(f"changed: '{design}' {scenario}: {dict(verdicts)}")
    stopped = sum(bool(record["stopped"]) for record in records)
    print(f"{len(records)} runs, {stopped} stopped early; verdicts: {dict(sum(seen.values(), Counter()))}")
    print(f"{len(changed)} of {len(seen)} verdicts changed")
    loads = [record["load"] for record in records]
    print(f"load average: least {min(loads):.0f}, median {statistics.median(loads):.0f}, most {max(loads):.0f}")
    return bool(changed or stopped)


if __name__ == "__main__":
    raise SystemExit(main())
