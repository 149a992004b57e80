"""Both reference systems pass everything that applies to them."""

import os
import subprocess
import sys

from programs import require_program
from reference_systems.systems import BUDGET, ENTRY_POINTS, PACK, TRANSCRIBE, run
from verdicts.reading import FIVE, explain, verdicts


def passed(run):
    """A skip is allowed only for what the config does not claim; the callers list what it does."""
    assert run.exit_status == 0, explain(run)
    return {scenario for scenario, verdict in verdicts(run).items() if verdict == "pass"}


def test_budget(stores):
    charges = {*FIVE, "lost-ack", "stable-keys", "known-stays-known", "unknowns-end", "outage"}
    grants = {"grant-single-use", "grant-under-kill"}
    settlements = {"settle-once", "settle-tolerance", "settle-hammer", "settle-under-kill"}
    assert passed(run(BUDGET, stores)) >= {*charges, *grants, *settlements, *ENTRY_POINTS}


def test_transcribe():
    require_program("toxiproxy-server")
    require_program("strace")
    assert passed(run(TRANSCRIBE)) >= {*FIVE, "lost-ack", "stable-keys", "known-stays-known", "outage", "saved-reply"}


def test_transcribe_keeps_its_main_guarantees():
    require_program("strace")
    chosen = {"crash-before-ack", "retry-unknown", "resolve-unknown", "saved-reply"}
    assert passed(run(TRANSCRIBE, only=chosen)) == chosen


def test_one_command_starts_the_stores_and_an_installed_pack_is_found(stores, tmp_path):
    (metadata := tmp_path / "indoubt_budget_pack-0.1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: indoubt-budget-pack\nVersion: 0.1.0\n")
    entries = (f"{name} = {value}" for name, value in ENTRY_POINTS.items())
    (metadata / "entry_points.txt").write_text("\n".join(["[indoubt.scenarios]", *entries]))
    done = subprocess.run(
        [sys.executable, "stores.py", "indoubt", "run", "--only", "drift-shows"],
        cwd=BUDGET,
        env={**os.environ, "PYTHONPATH": f"{tmp_path}{os.pathsep}{PACK}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr
