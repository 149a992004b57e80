"""Searches every correct till and plain example with several seeds; fails if a schedule fails one of them.

`explore_sweep.py [SEEDS] [SCHEDULES] [NAME...]`
"""

import os
import runpy
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import BIN, EXAMPLES

import indoubt

sys.path.insert(0, str(EXAMPLES.parent / "tests"))

from exploring.planted import booth
from programs import PLAIN_EXAMPLES
from verdicts.flaws import CORRECT, till

CLOCK = {"service.clock": {"http": "POST /clock/{seconds}"}}
# The service that takes callbacks never compares payloads. Fields that `prepare` sends too are not changed.
FIXED_BY_THE_ORDER = 'prepare = {http = "POST /order/new", json = {amount = "{amount}", email = "{email}"}}'
TOLD = {"env.WINDOW": "{stripe.window}"}


def services(scratch: str) -> dict[str, Path]:
    def folder() -> str:
        return tempfile.mkdtemp(dir=scratch)

    configs = {f"till-{one.name}": one.config(folder()) for one in CORRECT}
    configs |= {"clock": till("keyed").config(folder(), edits=CLOCK), "told": booth(folder(), edits=TOLD)}
    # By path, since catalogue.py here hides the tests' package of that name.
    with_callbacks = runpy.run_path(str(EXAMPLES.parent / "tests/catalogue/test_callbacks.py"))["kiosk"]
    for design in ("", "receipt", "queues inbox refetches receipt"):
        config = configs["-".join(["callbacks", *design.split()])] = with_callbacks(folder(), design)
        config.write_text(config.read_text().replace('"submit" =', f'{FIXED_BY_THE_ORDER}, "submit" ='))
    return configs | {"booth": booth(folder())} | {name: EXAMPLES / name / "indoubt.toml" for name in PLAIN_EXAMPLES}


def search(name: str, config: Path, seed: int, schedules: int, scratch: str) -> tuple[int, int]:
    found = indoubt.explore(config, seed=seed, schedules=schedules, save=Path(scratch, f"{name}-{seed}.json"))
    status = found.run.exit_status
    print(f"{name}, seed {seed}: exit {status}, judged {found.judged} of {found.tried}", flush=True)
    if status or any("did not reproduce" in note for note in found.run.notes):
        indoubt.Terminal().report(found.run)
    return found.judged, status


def main() -> None:
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    seeds, schedules = [*map(int, sys.argv[1:3]), *(3, 456)[len(sys.argv[1:3]) :]]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        configs = {name: config for name, config in services(scratch).items() if name in (sys.argv[3:] or [name])}
        # Each service has seeds of its own, so that the sweep tries more schedules.
        jobs = [(name, config) for _ in range(seeds) for name, config in configs.items()]
        started = [pool.submit(search, *job, seed, schedules, scratch) for seed, job in enumerate(jobs)]
        judged, statuses = zip(*(job.result() for job in started), strict=True)
    print(f"{len(configs)} services, {len(jobs)} searches, {sum(judged)} schedules judged", end=": ")
    print(f"{statuses.count(1)} searches failed, {statuses.count(3)} were inconclusive")
    sys.exit(1 in statuses)


if __name__ == "__main__":
    main()
