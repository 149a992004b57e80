"""Every example is correct, so it passes everything, in few starts and whether or not its rounds are shared."""

import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

import indoubt
from driving import ROOT, edit
from indoubt.gate.switchboard import Switchboard
from indoubt.history.events import Began
from indoubt.waiting import poll
from indoubt_scenarios.same_key_same_payload import scenario as same_payload
from programs import PLAIN_EXAMPLES, require_example
from verdicts.reading import FIVE, explain, non_passes, verdicts

ONE_CALL_AT_A_TIME = ("single-threaded", "queue", "cron-outbox")
ISOLATED = ("same-key", "queue", "cli")  # benchmarks/equal_verdicts.py runs them all


def passing_run(example, **options):
    run = indoubt.run(require_example(example), only=FIVE, **options)
    assert (non_passes(run), run.checks_run, run.exit_status) == ({}, 5, 0), explain(run)
    return run


@pytest.mark.parametrize("example", PLAIN_EXAMPLES)
def test_shared(example):
    run = passing_run(example)
    if example in ONE_CALL_AT_A_TIME:
        assert run.service_starts <= 12
    elif example == "anonymous-calls":
        assert any("one at a time" in note for note in run.notes)
    else:
        assert run.service_starts == (0 if example == "cli" else 3)


@pytest.mark.parametrize("example", ISOLATED)
def test_isolated(example):
    run = passing_run(example, isolate=True)
    rounds = [began.round for began in indoubt.only(Began, run.history.events) if began.scenario != "control"]
    assert len(set(rounds)) == len(rounds)


def test_a_resend_of_its_own_that_meets_the_rerun_is_accepted_under_no_omissions(tmp_path):
    """As if its sweep were always late, and took the lock just before the operator did."""
    folder = Path(shutil.copytree(ROOT / "examples/at-least-once", tmp_path / "alerts"))
    sweep_first = 'if state(alert) == "unacknowledged" and "repeat-ordered" not in events(alert): send(alert)'
    edit(
        folder / "alerts.py",
        ("threading.Thread(target=resend_forever, daemon=True).start()", "pass"),
        ('case {"event": "repeat-ordered"}:', f'case {{"event": "repeat-ordered"}}:\n            {sweep_first}'),
    )
    run = indoubt.run(folder, only=["resolve-unknown"])
    assert verdicts(run) == {"resolve-unknown": "pass"}, explain(run)


def test_a_resend_after_a_stall_of_the_gate_is_accepted_under_no_omissions(monkeypatch):
    """The first call after the control run's two is answered only once the service has given up on it."""
    exchange, numbers = Switchboard.exchange, count(1)

    async def stalling(board, provider, request, connected):
        if next(numbers) == 3:
            assert await poll(lambda: not connected(), 30)
        return await exchange(board, provider, request, connected)

    monkeypatch.setattr(Switchboard, "exchange", stalling)
    in_sequence = replace(same_payload, experiments=same_payload.experiments[:1])
    run = indoubt.run(ROOT / "examples/at-least-once", scenarios=[in_sequence])
    assert verdicts(run) == {"same-key-same-payload": "pass"}, explain(run)
    assert any(began.alone for began in indoubt.only(Began, run.history.events) if began.experiment)
