"""A sample of the generated services in benchmarks/soundness, and those on which indoubt was once wrong."""

import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from driving import edit
from indoubt import Asked, only
from indoubt.runner.dispatch import Dispatch
from verdicts.reading import SAME, catches, explain, verdicts

FOLDER = Path(__file__).parents[2] / "benchmarks" / "soundness"
sys.path.append(str(FOLDER))

from designs import CHOICES, designs, name_of  # noqa: E402
from model import right_verdicts  # noqa: E402
from trial import grades, run, trial  # noqa: E402

SOUND = {choice: next(iter(options)) for choice, options in CHOICES.items()}


@pytest.mark.parametrize("number", range(8))
def test_indoubt_agrees_with_the_model(number):
    record = trial(next(islice(designs(seed=1), number, None)))
    assert all(grade.startswith(("right", "not fixed")) for grade in grades(record).values()), record


@pytest.mark.parametrize(
    ("scenario", "errors", "catch"),
    [
        ("retry-unknown", "silence means failed", "misreported: retried"),
        ("bad-reply", "5xx means failed", "misreported: met by"),
    ],
)
def test_a_workers_false_answer_is_seen_before_a_retry_repairs_it(scenario, errors, catch):
    finished = run(name_of(SOUND | {"mode": "queued", "errors": errors}), [scenario])
    assert any(found.startswith(catch) for found in catches(finished, scenario)), explain(finished)


def test_a_guess_is_one_even_if_the_late_request_lands_before_it_is_read():
    finished = run(name_of(SOUND | {"mode": "queued", "errors": "silence means paid"}), ["retry-unknown"], lag=0.001)
    assert catches(finished, "retry-unknown") == ["guessed: retried before the request lands"], explain(finished)


def test_a_resend_is_seen_even_if_the_service_answered_before_the_fault_was_noted(monkeypatch):
    start_into = Dispatch.start_into
    monkeypatch.setattr(
        Dispatch, "start_into", lambda one, fault, landed: start_into(one, fault, lambda: landed() and one.answered)
    )
    design = SOUND | {"provider": "keyed", "policy": "refuse", "retry": "lookup", "lookup": "gullible"}
    finished = run(name_of(design), ["bad-reply"])
    assert [found.partition(":")[0] for found in catches(finished, "bad-reply")] == ["resent"], explain(finished)


def test_a_service_that_resends_by_itself_may_not_rerun_for_each_repeat_of_the_verdict():
    design = {"provider": "keyed", "policy": "no-omissions", "sweep": "resend", "resolve": "unguarded"}
    finished = run(name_of(SOUND | design), ["resolve-unknown"])
    assert catches(finished, "resolve-unknown") == ["duplicate: resolved as rerun"], explain(finished)


def test_a_queue_may_leave_a_retry_unknown_and_rule_it_out_later(tmp_path, monkeypatch):
    """As if `lag` always ran out between the retry and the last sweep."""
    past_lag = 'lambda sale: {True: "paid", False: "failed", None: "unknown"}[self.host.find(self._reference(sale))]}'
    edit(Path(shutil.copy(FOLDER / "desk.py", tmp_path)), ("self._look}", past_lag))
    monkeypatch.setattr("trial.SERVER", Path(shutil.copy(FOLDER / "server.py", tmp_path)))
    design = SOUND | {"mode": "queued", "policy": "no-omissions", "retry": "lookup", "sweep": "lookup"}
    finished = run(name_of(design), ["retry-unknown"], lag=600)
    assert verdicts(finished) == {"retry-unknown": "pass"}, explain(finished)


def test_a_race_that_only_some_bursts_win_is_caught_and_shown_alone(tmp_path, monkeypatch):
    """Its workers fall behind at the twelfth sale. Until then each copy finds the sale marked as sent."""
    edit(
        Path(shutil.copy(FOLDER / "desk.py", tmp_path)),
        (
            "            self._begin(sale)\n        if self",
            "            self._begin(sale)\n            self._mark(sale)\n        if self",
        ),
        (
            "    def _begin(",
            """    def _mark(self, sale):
        if list(self.rows).index(sale) != 11:
            self._save(sale, state="sending")

    def _begin(""",
        ),
        ("        state = job(sale)", "        __import__('time').sleep(0.3)\n        state = job(sale)"),
        ('            if self.rows[sale]["state"] == "paid":\n                return "paid"\n', ""),
    )
    monkeypatch.setattr("trial.SERVER", Path(shutil.copy(FOLDER / "server.py", tmp_path)))
    finished = run(name_of(SOUND | {"mode": "queued", "locking": "none", "provider": "keyless"}), [SAME])
    assert catches(finished, SAME) == ["duplicate: in bursts"], explain(finished)
    (finding,) = finished.results[0].findings
    shown = [finished.history.events[seq] for seq in finding.evidence]
    assert len({step.request for step in only(Asked, shown)}) == 1
    assert "were due" not in finding.message


@pytest.mark.parametrize(
    ("changes", "fails"),
    [
        ({}, []),
        ({"retry": "resend"}, []),
        ({"retry": "resend", "provider": "keyless"}, ["retry-unknown", "bad-reply"]),
        ({"retry": "resend", "policy": "refuse"}, ["retry-unknown", "bad-reply"]),
        ({"retry": "lookup", "provider": "keyless"}, []),
        ({"retry": "lookup", "provider": "keyless", "lookup": "hasty"}, ["retry-unknown"]),
        ({"compare": "memory"}, ["same-key-new-payload"]),
        ({"key": "sale"}, ["resolve-unknown"]),
    ],
)
def test_the_model_knows_the_textbook_cases(changes, fails):
    right = right_verdicts(SOUND | changes)
    assert {scenario: allowed for scenario, allowed in right.items() if allowed != ["pass"]} == {
        scenario: ["fail"] for scenario in fails
    }


def test_the_model_loads_nothing_of_indoubt():
    script = "import designs, sys; next(designs.designs(1)); print([m for m in sys.modules if 'indoubt' in m])"
    assert subprocess.check_output([sys.executable, "-S", "-c", script], cwd=FOLDER, text=True) == "[]\n"
