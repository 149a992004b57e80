"""Runs each plain example and each till of tests/verdicts both ways; fails if shared and isolated verdicts differ."""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import BIN, EXAMPLES

import indoubt

sys.path.insert(0, str(EXAMPLES.parent / "tests"))

from programs import PLAIN_EXAMPLES
from verdicts.flaws import CORRECT, FLAWED


def both_ways(config: Path) -> list[dict[str, str]]:
    runs = [indoubt.run(config, isolate=isolate) for isolate in (False, True)]
    return [{result.scenario: str(result.verdict) for result in run.results} for run in runs]


def main() -> None:
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    # Most of a run is waiting, so there are more workers than cores.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(6 * (os.cpu_count() or 1)) as pool:
        configs = {name: EXAMPLES / name / "indoubt.toml" for name in PLAIN_EXAMPLES}
        configs |= {f"till {till.name}": till.config(tempfile.mkdtemp(dir=scratch)) for till in CORRECT + FLAWED}
        verdicts = unequal = 0
        for name, (shared, isolated) in zip(configs, pool.map(both_ways, configs.values()), strict=True):
            verdicts += len(shared)
            for scenario in shared:
                if shared[scenario] != isolated[scenario]:
                    unequal += 1
                    print(f"{name}: {scenario} is {shared[scenario]} shared, {isolated[scenario]} isolated", flush=True)
    print(f"{len(configs)} services, {verdicts} verdicts, {unequal} unequal")
    sys.exit(bool(unequal))


if __name__ == "__main__":
    main()
