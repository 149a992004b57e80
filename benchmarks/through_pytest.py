"""What the plugin costs: a config through pytest against the CLI, and a run that has nothing to do with indoubt."""

import json
import statistics
import tempfile
from pathlib import Path

from timing import slow_copy, timed

from indoubt import FIVE_CHECKS


def compare(name: str, folder: Path, ours: list[str], theirs: list[str], repeats: int) -> None:
    pairs = [[timed(*command, cwd=folder) for command in (ours, theirs)] for _ in range(repeats + 1)][1:]
    assert not any(run.status for pair in pairs for run in pair)
    first, second = (statistics.median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
    print(f"| {name} | {first:.3f} s | {second:.3f} s | {first / second:.2f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        config = slow_copy("refusing", Path(scratch))
        config.write_text(f"only = {json.dumps(FIVE_CHECKS)}\n{config.read_text()}")
        folder = config.parent
        compare(
            "`pytest indoubt.toml` against `indoubt run`", folder, ["pytest", "indoubt.toml"], ["indoubt", "run"], 3
        )
        (folder / "test_other.py").write_text("def test_other():\n    assert 1 + 1 == 2\n")
        compare(
            "one unrelated test, with and without the plugin", folder, ["pytest"], ["pytest", "-p", "no:indoubt"], 40
        )


if __name__ == "__main__":
    main()
