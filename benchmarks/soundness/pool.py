"""Runs many trials in a few processes, and keeps each result in a file so that a stopped sweep goes on where it was."""

import gc
import json
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from pathlib import Path

from trial import trial


def add_options(parser):
    parser.add_argument("progress", type=Path, help="a file of results, one a line; those in it are not run again")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no run after this long")


def run_all(names, options):
    """Runs `names`, which may repeat, as far as time allows. Returns every record in the file."""
    deadline = time.monotonic() + 60 * options.minutes
    options.progress.touch()
    saved = [json.loads(line) for line in options.progress.read_text().splitlines()]
    done, wanted, running = Counter(record["design"] for record in saved), Counter(), set()
    with (
        ProcessPoolExecutor(options.workers, initializer=gc.set_threshold, initargs=[50_000]) as pool,
        options.progress.open("a", buffering=1) as progress,
    ):

        def collect(room):
            while len(running) > room:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    running.remove(future)
                    saved.append(future.result())
                    print(json.dumps(saved[-1]), file=progress)

        for name in names:
            wanted[name] += 1
            if wanted[name] > done[name] and time.monotonic() < deadline:
                running.add(pool.submit(trial, name))
                collect(options.workers - 1)
        collect(0)
    return saved
