"""What cannot be judged is `inconclusive` or `skipped`, says why, and is never a pass or a fail."""

import sys

import pytest

import indoubt
from verdicts.configs import MAIN, step, write_config
from verdicts.reading import CRASH, FIVE, NEW, RESOLVE, RETRY, SAME, explain, non_passes, result_of, verdicts

TICKETED = {
    "sale.submit": step("submit", "", ["amount"]) | {"capture": {"ticket": "$.ticket"}},
    "sale.status": step("status", "{ticket}"),
    "sale.resolve": None,
}
KILLS_NOTHING = {"service.kill": [sys.executable, "-S", "-c", ""], "service.timeout": "1s"}


def assert_alone(run, scenario, verdict, reason):
    assert verdicts(run) == {scenario: verdict}, explain(run)
    assert reason in result_of(run, scenario).reason
    assert run.exit_status == 3


@pytest.mark.parametrize(
    ("traits", "edits", "scenario", "verdict", "reason"),
    [
        ("stays_in_flight", {"service.quiet": None}, CRASH, "inconclusive", "Without `service.quiet`"),
        ("status_mumbles", {}, CRASH, "inconclusive", "matches nothing in [operations.sale.answers]"),
        ("retry_mumbles", {}, RETRY, "inconclusive", "matches nothing in [operations.sale.answers]"),
        ("", {"sale.answers.key_conflict": None}, NEW, "inconclusive", "matches nothing"),
        ("", TICKETED, CRASH, "skipped", "`status` needs {ticket}"),
        ("", TICKETED, SAME, "skipped", "It needs {id}"),
        ("", TICKETED, NEW, "skipped", "It needs {id}"),
        ("", {"sale.submit.json": {"amount": 700, "note": "{text}"}}, NEW, "skipped", "{text} is not material"),
        ("", {"sale.submit.json": {"amount": 700}}, NEW, "skipped", "It needs a placeholder"),
        ("", {"sale.status": None}, CRASH, "skipped", "It needs a `status` step"),
        ("", {"sale.resolve": None}, RESOLVE, "skipped", "It needs a `resolve` step"),
        ("", KILLS_NOTHING, CRASH, "inconclusive", "The kill did not land"),
    ],
)
def test_one_scenario(traits, edits, scenario, verdict, reason, tmp_path):
    assert_alone(indoubt.run(write_config(tmp_path, traits, edits=edits), only=[scenario]), scenario, verdict, reason)


def test_a_queue_returns_its_ticket_before_the_kill(tmp_path):
    run = indoubt.run(write_config(tmp_path, "queue", edits=TICKETED), only=[CRASH])
    assert verdicts(run) == {CRASH: "pass"}, explain(run)


def test_an_unmatched_status_that_reads_as_before_submit_is_no_record(tmp_path):
    run = indoubt.run(write_config(tmp_path, "attempt_in_memory", edits={"sale.answers.no_record": None}), only=[CRASH])
    assert [finding.kind for finding in result_of(run, CRASH).findings] == ["lost"]


@pytest.mark.parametrize(("traits", "retry"), [("", "pass"), ("retry_says_paid", "pass"), ("retry_resends", "fail")])
def test_with_no_answers_only_the_ledger_is_judged(traits, retry, tmp_path):
    run = indoubt.run(write_config(tmp_path, traits, edits={"sale.answers": None}))
    assert verdicts(run) == {CRASH: "skipped", RETRY: retry, SAME: "pass", NEW: "skipped", RESOLVE: "skipped"}


def test_a_crash_that_leaves_no_unknown_is_not_resolved_again_alone(tmp_path):
    run = indoubt.run(write_config(tmp_path, "crash_means_failed"), only=[RESOLVE])
    assert_alone(run, RESOLVE, "inconclusive", "no unknown to resolve")
    assert run.history.round == 1


def test_work_that_the_service_is_still_doing_is_no_unknown_to_resolve(tmp_path):
    run = indoubt.run(write_config(tmp_path, "queue keyed requeues"))
    assert non_passes(run) == {RESOLVE: "inconclusive"}, explain(run)
    assert "no unknown to resolve" in result_of(run, RESOLVE).reason


@pytest.mark.parametrize("stated", [True, False])
def test_the_services_own_timeout_is_not_taken_for_the_kill(stated, tmp_path):
    edits = KILLS_NOTHING | {"service.timeout": "0.7s" if stated else None}
    run = indoubt.run(write_config(tmp_path, "crash_means_failed", timeout=0.7, edits=edits), only=[CRASH])
    assert_alone(run, CRASH, "inconclusive", "did not land")


def test_a_kill_that_misses_does_not_count_as_a_restart(tmp_path):
    run = indoubt.run(write_config(tmp_path, edits=KILLS_NOTHING), only=[CRASH, SAME])
    assert verdicts(run) == {CRASH: "inconclusive", SAME: "inconclusive"}, explain(run)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(("traits", "never"), [("locks", "fail"), ("crash_means_failed", "pass")])
def test_a_very_short_timeout_gives_no_wrong_verdict(traits, never, stated, tmp_path):
    """Whether a kill beats the timeout is up to the machine, so the verdict may be inconclusive."""
    edits = {} if stated else {"service.timeout": None}
    run = indoubt.run(
        write_config(tmp_path, traits, timeout=0.06, edits=edits), only=[CRASH, SAME] if never == "fail" else [CRASH]
    )
    assert run.results
    assert never not in verdicts(run).values(), explain(run)


def test_no_omissions_allows_a_resend_after_a_kill_that_missed(tmp_path, monkeypatch):
    async def missing(stage, held):
        await stage.kill()
        for crash in held:
            crash.miss = indoubt.Inconclusive("It came too late.")

    monkeypatch.setattr("indoubt.runner.crash._kill", missing)
    run = indoubt.run(write_config(tmp_path, "queue requeues", policy="no-omissions"), only=[CRASH])
    assert_alone(run, CRASH, "inconclusive", "too late")


@pytest.mark.parametrize(
    ("traits", "edits", "reason"),
    [
        ("", {"service.start": MAIN + " serve nowhere"}, "The service did not start"),
        ("", {"service.setup": MAIN}, "`service.setup`"),
        ("", {"service.recover": step("status", "nothing")}, "`service.recover` failed"),
        ("orders", {"sale.prepare.capture.order": "$.absent"}, "prepare.capture.order` found nothing"),
        ("", {"sale.answers": {"applied": {"status": [200, 404]}}}, "`applied` before `submit`"),
        ("", {"sale.submit": step("status")}, "may be talking to the real one"),
        ("", {"sale.submit.json": {"amount": -1}}, "nothing was charged or sent"),
        ("unfaked", {}, "a route that is not faked"),
        ("mail", {"sale.provider": "stripe"}, "Change `operations.sale.provider`"),
        ("", {"sale.answers": {"not_applied": {"status": 200}}}, "reads as `not_applied`"),
        ("", {"sale.answers.applied": {"status": 418}}, "matches no entry, not `applied`"),
        ("", TICKETED | {"sale.submit.capture.ticket": "$.absent"}, "Change that `capture`"),
    ],
)
def test_a_failed_control_stops_the_run_before_any_fault(traits, edits, reason, tmp_path):
    run = indoubt.run(write_config(tmp_path, traits, edits=edits), only=FIVE)
    assert reason in run.stopped, explain(run)
    assert run.exit_status == 3
    assert set(verdicts(run).values()) <= {"inconclusive", "skipped"}
    assert not any(getattr(event, "what", None) is indoubt.Turn.FAULTED for event in run.history.events)
