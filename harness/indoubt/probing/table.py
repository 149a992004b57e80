"""A probe's result for the terminal: claim against measurement, then the requests behind what went wrong."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from indoubt.probing.results import NEAR_ENOUGH, ProbeResult, Standing, in_words
from indoubt.report.text import Styled
from indoubt.wording import printable

_COLOURS = {Standing.HOLDS: "green", Standing.BROKEN: "red", Standing.UNVERIFIED: "yellow"}


def lines_of(result: ProbeResult, *, all_evidence: bool = False) -> Iterator[Styled]:
    yield [(printable(f"{result.url}: {result.requests} requests in {result.seconds:.1f} s"), "bold")]
    yield []
    if result.stopped:
        yield [(printable(result.stopped), "yellow")]
        if result.stopped_detail:
            yield [(f"  {result.stopped_detail}", "dim")]
        yield [("No claim was judged.", "bold")]
        return
    claims, found = result.claims, result.measurements
    yield [(f"  {'':17}{'claimed':11}{'verdict':12}measured", "bold")]
    for name in dict.fromkeys([*claims, *found]):
        standing, one = claims.get(name), found.get(name)
        said = one.said if one else "not measured"
        if one and isinstance(one.value, bool | str) and not said.startswith(str(one.value)):
            said = f"{_spelled(name, one.value)}: {said}"
        if one and not one.proven:
            said = f"by replies alone, {said}"
        yield [
            (f"  {name:17}{_spelled(name, result.claimed.get(name)):11}", ""),
            (f"{standing or '':12}", _COLOURS[standing] if standing else ""),
            (printable(said), "" if one and one.value is not None else "dim"),
        ]
    for name, one in found.items():
        if one.evidence and (all_evidence or claims.get(name) is Standing.BROKEN):
            yield []
            yield [(f"{name}: {printable(one.said)}", "bold")]
            yield from ([(f"  {line}", "")] for line in one.evidence)
    yield []
    if not result.effects_counted:
        yield [("With no `effects` step, only replies were compared. A replayed reply can hide a second effect.", "")]
    if result.watched is not None:
        watched = f"Effects were watched for {in_words(result.watched)} after the last repeat."
        yield [(f"{watched} A later duplicate is not seen: `watch` in [probe] waits longer.", "")]
    if result.next_due:
        claim = result.claimed["window"]
        due = f"{datetime.fromtimestamp(result.next_due, UTC):%Y-%m-%d %H:%M:%S} UTC"
        ages = f"{in_words(NEAR_ENOUGH * claim)} to {in_words(claim)}"
        aim = f"For the window to hold, one run must find a key {ages} old."
        if claims["window"] is Standing.BROKEN:
            aim = "The window stays broken; later runs only narrow down its length."
        elif not result.effects_counted:
            aim = "Later runs can break the window; it cannot hold without an `effects` step."
        yield [(f"The next key is due at {due}. {aim}", "")]
    counts = Counter(claims.values())
    summary = ", ".join(f"{counts[standing]} {standing}" for standing in Standing if counts[standing])
    yield [(f"Claims: {summary or 'none stated'}.", "bold")]


def _spelled(name: str, claimed: Any) -> str:
    if claimed is None:
        return ""
    return in_words(claimed) if name == "window" else json.dumps(claimed).strip('"')
