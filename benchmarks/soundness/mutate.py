"""Breaks each check and each fault in a copy of the tree, and sees a test fail. Exits 1 if one goes unnoticed."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from mutations import CHECKS, FAULTS

NO_TESTS = 5  # an exit status of pytest
ROOT = Path(__file__).parents[2]
PACKAGES = ("fake_providers", "harness", "scenarios", "workshop")


def copy_tree(copy):
    for folder in (*PACKAGES, "tests", "examples", "benchmarks/soundness"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("node_modules", "target", "build"))
    for name in ("pyproject.toml", "conftest.py"):
        shutil.copy(ROOT / name, copy)
    return copy


def pytest(copy, *arguments):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(str(copy / package) for package in PACKAGES)}
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", *arguments]
    return subprocess.run(command, cwd=copy, env=env, capture_output=True, text=True)


def outcome(copy, mutation):
    source = copy / mutation.path
    whole = source.read_text()
    broken, count = re.subn(mutation.pattern, mutation.replacement, whole)
    if count != 1:
        return f"STALE: it matches {count} times"
    compile(broken, source, "exec")
    source.write_text(broken)
    said = pytest(copy, "-x", f"tests/{mutation.tests}", "-k", mutation.chosen).stdout
    source.write_text(whole)
    failed = re.search(r"(?m)^FAILED (\S+)", said)
    return f"caught by {failed[1]}" if failed else f"SURVIVED: {said.splitlines()[-1]}"


def passes_unbroken(copy):
    """A test that fails anyway shows nothing."""
    again = pytest(copy, "tests", "--last-failed", "--last-failed-no-failures=none")
    print("unbroken:", *re.findall(r"(?m)^(?:FAILED|ERROR) .*", again.stdout), again.stdout.splitlines()[-1])
    return again.returncode in (0, NO_TESTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the mutations whose name has one of these")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    chosen = [one for one in CHECKS + FAULTS if any(word in one.name for word in options.words or [""])]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.workers) as pool:
        copies = SimpleQueue()
        for number in range(options.workers):
            copies.put(copy_tree(Path(scratch, str(number))))

        def is_caught(mutation):
            copy = copies.get()
            try:
                said = outcome(copy, mutation)
            finally:
                copies.put(copy)
            print(f"{mutation.name}: {said}", flush=True)
            return said.startswith("caught")

        caught = sum(pool.map(is_caught, chosen))
        print(f"{caught} of {len(chosen)} were caught", flush=True)
        are_sound = list(pool.map(passes_unbroken, [copies.get() for _ in range(options.workers)]))
    return caught < len(chosen) or not all(are_sound)


if __name__ == "__main__":
    raise SystemExit(main())
