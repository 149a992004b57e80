"""Runs each tool on every flawed service and corrected twin, and counts."""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from launching import AGENTRAAS, BY_HAND, INDOUBT, OBLIGATION, SUITES, TOOLS, run_agentraas, run_pytest
from pairs import FOLDERS, ROOT, Pair, Sample, pairs, run_indoubt

FOUND, MISSED, UNWRITTEN, NO_MEANS, NO_VERDICT = LABELS = ("found", "missed", "not written", "n/a", "no verdict")

# Why a tool was silent about a kind (by its row in docs/defects.md). Any other silence is a miss.
SILENCES = {
    BY_HAND: {UNWRITTEN: {6, 9, 13, 15, 18, 22, 24, 28}},
    OBLIGATION: {NO_MEANS: {10, 11, 12, 13, 15, 27}, UNWRITTEN: {6, 9, 22, 28}},
    AGENTRAAS: {NO_MEANS: {2, 3, 4, 5, 6, 9, 11, 12, 13, 14, 15, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28}},
}
SUITE_FILES = {
    BY_HAND: ["by_hand/five_checks.py", "by_hand/features.py"],
    OBLIGATION: ["obligation/histories.py", "obligation/evidence.py"],
}

Outcomes = dict[str, list[str]]  # by service: "pass", "fail" or "error", and what was said


def described(sample: Sample) -> dict:
    main = [sys.executable, "-S", str(ROOT / FOLDERS[sample.family] / "main.py")]
    command = [*main, *["serve"] * (sample.family == "till"), "{port}"]
    about = {"name": sample.name, "family": sample.family, "design": sample.design.split()}
    return about | {"command": command, "env": {"TRAITS": sample.traits}, "quiet": 0.1}


def samples() -> list[Sample]:
    return list(dict.fromkeys(sample for pair in pairs() for sample in (pair.twin, pair.flawed)))


def measure_indoubt() -> Outcomes:
    outcomes: Outcomes = {}
    done = set()
    for pair in pairs():
        for sample in (pair.twin, pair.flawed):
            if (run_key := repr((sample, pair.scenario, pair.options))) in done:
                continue
            done.add(run_key)
            with tempfile.TemporaryDirectory() as scratch:
                run = run_indoubt(pair, sample, Path(scratch))
            said = [f"{one.scenario}: {finding.kind}" for one in run.results for finding in one.findings]
            if outcomes.get(sample.name, ["pass"])[0] == "pass":  # a twin must pass in each of its pairs
                outcomes[sample.name] = [{0: "pass", 1: "fail"}.get(run.exit_status, "error"), *said[:1]]
    return outcomes


def measure_suite(folder: Path, tool: str) -> Outcomes:
    log = folder / "outcomes.jsonl"
    log.write_text("")
    result = run_pytest(folder, list(map(described, samples())), *SUITE_FILES[tool])
    (folder / f"{tool}.log").write_text(result.stdout + result.stderr)
    if result.returncode > 1:
        sys.exit(result.stdout + result.stderr)
    return {name: outcome for name, *outcome in map(json.loads, log.read_text().splitlines())}


def measure_agentraas(folder: Path) -> Outcomes:
    outcomes: Outcomes = {}
    for sample in samples():
        for fault in ("lost-response", "error-after-commit"):
            result = run_agentraas(folder, described(sample), fault)
            verdict = "fail" if "DUPLICATES" in result.stderr else "error" if result.returncode else "pass"
            outcomes[sample.name] = [verdict, fault, result.stderr]
            if verdict != "pass":
                break
    return outcomes


def measure(folder: Path, tool: str) -> None:
    if tool == INDOUBT:
        outcomes = measure_indoubt()
    else:
        outcomes = measure_agentraas(folder) if tool == AGENTRAAS else measure_suite(folder, tool)
    (folder / f"{tool}.json").write_text(json.dumps(outcomes, indent=1))


def label(tool: str, pair: Pair, outcomes: Outcomes) -> str:
    flawed, twin = outcomes[pair.flawed.name][0], outcomes[pair.twin.name][0]
    if flawed == "pass":
        return next((why for why, kinds in SILENCES.get(tool, {}).items() if pair.kind in kinds), MISSED)
    return FOUND if (flawed, twin) == ("fail", "pass") else NO_VERDICT


def lines_of(*patterns: str) -> int:
    """Without blank lines, comments and one-line docstrings."""
    lines = [line.strip() for name in patterns for path in SUITES.glob(name) for line in path.read_text().splitlines()]
    return sum(1 for line in lines if line and not line.startswith(("#", '"""')))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def report(folder: Path) -> None:
    outcomes = {tool: json.loads((folder / f"{tool}.json").read_text()) for tool in TOOLS}
    labels = {tool: [label(tool, pair, outcomes[tool]) for pair in pairs()] for tool in TOOLS}
    twins = {pair.twin.name for pair in pairs()}
    row(f"of {len(pairs())} kinds", *TOOLS)
    row(*["---"] * (1 + len(TOOLS)))
    for name in LABELS:
        row(name, *(Counter(labels[tool])[name] for tool in TOOLS))
    alarms = (sum(outcomes[tool][twin][0] == "fail" for twin in twins) for tool in TOOLS)
    row(f"false alarms on {len(twins)} twins", *alarms)
    print()
    kinds = re.findall(r"^\| ([A-Z].*?) \|", (ROOT / "docs/defects.md").read_text(), re.MULTILINE)
    row("defect", *TOOLS)
    row(*["---"] * (1 + len(TOOLS)))
    for index, pair in enumerate(pairs()):
        row(kinds[pair.kind - 1], *(labels[tool][index] for tool in TOOLS))
    print()
    config = "../../../examples/refusing/indoubt.toml"
    own = [config], ["by_hand/*.py"], ["obligation/*.py"], ["under_chaos.py"]
    row("lines of set-up", *TOOLS)
    row(*["---"] * (1 + len(TOOLS)))
    row("its own", *(lines_of(*files) for files in own))
    row("a launcher, a client and a fake", 0, *[lines_of("deployment/*.py", "fake.py")] * 3)
