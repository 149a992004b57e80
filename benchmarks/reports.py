"""How long each report of a large run takes to write: python benchmarks/reports.py [EVENTS ...]

The run is a real one of the broken shop, repeated as further operations. Each copy has its own actions, rounds,
amounts and ids, so findings, diagrams and logs grow with the events.
"""

import re
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from timing import timed

import indoubt
from indoubt.history.log import History
from indoubt.report.html import to_html
from indoubt.report.junit import to_junit
from indoubt.report.markdown import to_markdown
from indoubt.report.saved import from_json, to_json

SHOP = Path(__file__).parent.parent / "workshop/indoubt_workshop/shop/broken.toml"
FORMATS = {"json": to_json, "junit": to_junit, "markdown": to_markdown, "html": to_html}
TARGET_EVENTS, TARGET_SECONDS = 100_000, 2.0
_UNIQUE = re.compile(r"(?<=pi_)\w{4}|(?<=\\\"amount\\\": )\d+|\d+(?=\.\d\d USD)|\b[0-9a-f]{8}(?=-)")


def enlarged(seed: indoubt.Run, events: int) -> indoubt.Run:
    saved, size = to_json(seed), len(seed.history.events)
    history, results = [], []
    for number in range(-(-events // size)):
        copy = from_json(_UNIQUE.sub(rf"\g<0>{number}", saved))
        name, shift = f"operation-{number}", number * size
        for event in copy.history.events:
            for reference in ("seq", "action", "round", "call", "asked"):
                if getattr(event, reference, None) is not None:
                    setattr(event, reference, getattr(event, reference) + shift)
            if hasattr(event, "operation"):
                event.operation = name
        history += copy.history.events
        for result in copy.results:
            findings = tuple(
                replace(one, action=one.action + shift, evidence=tuple(seq + shift for seq in one.evidence))
                for one in result.findings
            )
            results.append(replace(result, subject=name, findings=findings))
    return replace(seed, results=results, history=History(history))


def measure(run: indoubt.Run, folder: Path) -> float:
    """Prints each figure, and returns the slowest format's seconds."""
    findings = sum(len(result.findings) for result in run.results)
    print(f"{len(run.history.events):,} events, {len(run.results):,} results, {findings:,} findings")
    slowest = 0.0
    for name, render in FORMATS.items():
        began, cpu = time.monotonic(), time.process_time()
        (folder / name).write_text(render(run), encoding="utf-8")
        seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        slowest = max(slowest, seconds)
        print(f"  {name:32}{seconds:6.2f} s  ({cpu:.2f} s of CPU)  {(folder / name).stat().st_size / 1e6:6.1f} MB")
    for names in ([], ["html", "junit", "markdown"]):
        command = timed("indoubt", "report", folder / "json", *(f"--{name}={folder / name}" for name in names))
        if command.status != run.exit_status:
            sys.exit(f"indoubt report ended with status {command.status}")
        print(f"  {'indoubt report' + ', three files' * bool(names):32}{command.seconds:6.2f} s")
    return slowest


def main() -> None:
    seed = indoubt.run(SHOP)
    for events in map(int, sys.argv[1:] or (TARGET_EVENTS, 10 * TARGET_EVENTS)):
        with tempfile.TemporaryDirectory() as folder:
            slowest = measure(enlarged(seed, events), Path(folder))
        if events == TARGET_EVENTS:
            print(
                f"  target of {TARGET_SECONDS:g} s for each format: {'met' if slowest < TARGET_SECONDS else 'MISSED'}"
            )


if __name__ == "__main__":
    main()
