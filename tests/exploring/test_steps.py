"""Each kind of step lands, is fair to a correct service, and shows the flaw that it is there for."""

import json

import pytest

import indoubt
from catalogue import test_callbacks
from exploring.planted import booth
from verdicts.configs import write_config
from verdicts.reading import explain

CLOCK = {"service.clock": {"http": "POST /clock/{seconds}"}}
TOLD = {"env.WINDOW": "{stripe.window}"}
SEND, EXPIRE = {"do": "send"}, {"do": "expire_keys"}
LOSE_ACK = {"do": "send_into", "trouble": "silence", "world": "applied"}
KILL_TWICE = {"do": "send_and_kill_twice", "world": "never_arrived", "recovery": "applied"}


def replayed(config, *steps):
    file = config.with_name("saved.json")
    file.write_text(json.dumps({"format": 1, "operation": "sale", "steps": steps}))
    return indoubt.replay(file)


def kinds(run):
    return [finding.kind for finding in run.results[0].findings]


@pytest.mark.parametrize("time", [CLOCK, TOLD], ids=["clock", "told"])
def test_an_expired_key_shows_a_service_that_trusts_it(tmp_path, time):
    config = write_config(tmp_path, "keyed never_asks trusts_key_for_ever", quiet=0.1, edits=time)
    run = replayed(config, LOSE_ACK, EXPIRE, {"do": "reconnect"}, SEND)
    assert kinds(run) == ["duplicate"], explain(run)


def test_a_recovery_is_caught_even_before_the_service_listens(tmp_path):
    run = replayed(booth(tmp_path, "gives_up_after_two_crashes", {"env.RECOVERS": "before it listens"}), KILL_TWICE)
    assert kinds(run) == ["misreported"], explain(run)


@pytest.mark.parametrize("steps", [[KILL_TWICE], [LOSE_ACK, LOSE_ACK]], ids=["no recovery", "a refused retry"])
def test_a_fault_that_does_not_land_is_no_pass(tmp_path, steps):
    run = replayed(write_config(tmp_path, quiet=0.1), *steps)
    assert run.exit_status == 3
    assert run.results[0].reason.startswith("A fault did not land"), explain(run)


def test_a_second_action_is_judged_too(tmp_path):
    run = replayed(write_config(tmp_path, "error_means_failed", quiet=0.1), SEND, LOSE_ACK | {"action": 2})
    finding = run.results[0].findings[0]
    assert (finding.kind, indoubt.Story(run.history, finding.action).began.scenario) == ("misreported", "companion")


def test_a_late_request_shows_a_service_that_trusts_an_empty_lookup(tmp_path):
    run = replayed(write_config(tmp_path, "lookup trusts_empty_lookup", quiet=0.1, lag=20), {"do": "send_late"})
    assert kinds(run) == ["duplicate"], explain(run)


def test_a_changed_payload_must_not_collapse(tmp_path):
    run = replayed(write_config(tmp_path, "ignores_amount", quiet=0.1), SEND, {"do": "send_changed", "field": "amount"})
    assert kinds(run) == ["collapsed"], explain(run)


def test_callbacks_can_be_withheld_and_reordered(tmp_path):
    config = test_callbacks.kiosk(tmp_path, f"{test_callbacks.ONCE} never_marks")
    steps = {"do": "withhold_callbacks"}, SEND, {"do": "deliver_callbacks", "order": "reversed"}
    assert kinds(run := replayed(config, *steps)) == ["duplicate"], explain(run)


def test_a_kill_after_a_true_verdict_shows_an_attempt_that_was_not_logged(tmp_path):
    kill = {"do": "send_and_kill", "world": "applied", "line": "cut"}
    steps = LOSE_ACK | {"world": "never_arrived"}, {"do": "resolve"}, kill
    run = replayed(booth(tmp_path, "second_attempt_not_logged"), *steps)
    assert kinds(run) == ["misreported"], explain(run)
