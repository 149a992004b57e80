"""Installs the peers in FOLDER, and measures them and indoubt on the same services. See docs/peers.md.

python benchmarks/peers/run.py FOLDER [times | defects]
"""

import argparse
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "benchmarks"), str(ROOT / "tests")]

import defects  # noqa: E402
import times  # noqa: E402
from launching import TOOLS, install  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("part", nargs="?", choices=["times", "defects"], help="default: both")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="keep the others' defects from an earlier run")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    install(arguments.folder)
    if arguments.part != "defects":
        times.report(arguments.folder)
    if arguments.part != "times":
        for tool in arguments.tool or TOOLS:
            defects.measure(arguments.folder, tool)
        defects.report(arguments.folder)


if __name__ == "__main__":
    main()
