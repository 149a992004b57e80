"""Commands with one habit each: the flawed are caught, and the correct pass."""

import sys
from pathlib import Path

import pytest

from indoubt import run_command
from indoubt.history.events import Began

JOB = [sys.executable, "-IS", Path(__file__).with_name("job.py"), "{resend.url}", "{stripe.url}"]
ANN = "ann@example.com"
KILL, LOSE = "kill-and-rerun", "lose-reply"


def job(work, habits="", state="{data_dir}", **options):
    return run_command([*JOB, state, work, *habits.split()], **options)


def outcomes(run):
    assert not run.stopped, (run.stopped, run.stopped_detail)
    return [" ".join(sorted(one.kind for one in result.findings)) or result.verdict for result in run.results]


def overlapped(run):
    return any(not event.alone for event in run.history.events if isinstance(event, Began) and event.experiment)


@pytest.mark.parametrize(
    ("work", "habits", "when_killed", "with_no_reply"),
    [
        (ANN, "", "duplicate", "duplicate"),
        (ANN, "fresh-key", "duplicate", "duplicate"),
        (ANN, "stamped", "duplicate", "duplicate"),
        ("*@example.com", "", "duplicate", "duplicate"),
        (ANN, "skips", "lost", "lost"),
        (ANN, "key swallows", "pass", "lost"),
        (ANN, "refuses retries", "pass", "duplicate"),
        (ANN, "key", "pass", "pass"),
        ("{email}", "key retries", "pass", "pass"),
        (ANN, "key two-passes", "pass", "pass"),
        (ANN, "refuses alerts", "pass", "pass"),
        ("a=500", "looks-up", "pass", "pass"),
    ],
)
def test_a_habit(work, habits, when_killed, with_no_reply):
    run = job(work, habits)
    assert outcomes(run) == [when_killed, with_no_reply]
    assert run.exit_status == (0 if when_killed == with_no_reply == "pass" else 1)


def test_every_effect_of_every_provider_is_struck_in_both_worlds():
    run = job(f"a=500,{ANN},b=500", "key")
    assert [(one.scenario, one.subject, one.verdict, one.experiments) for one in run.results] == [
        (scenario, subject, "pass", calls * experiments)
        for scenario, experiments in [(KILL, 2), (LOSE, 3)]
        for subject, calls in [("stripe-charge", 2), ("resend-email", 1)]
    ]
    assert overlapped(run)


def test_a_duplicate_does_not_hide_a_loss_of_the_same_amount():
    run = job("a=500,b=500", "off-by-one", only=[KILL])
    assert outcomes(run) == ["duplicate lost"]
    assert "`lost` after a fault at 1 of the 2 calls: charge 2 of 2 (5.00 USD)." in run.results[0].notes


def test_a_report_of_every_run_can_be_left_out():
    assert outcomes(job(ANN, "key reports", only=[KILL], ignore_to=["OPS@example.com"])) == ["pass"]


def test_work_in_a_detached_process_is_waited_for():
    assert outcomes(job(ANN, "detaches", only=[KILL])) == ["duplicate"]


def test_a_lock_that_all_runs_share_does_not_pass_for_a_refusal(tmp_path):
    run = job(ANN, "locks", only=[KILL], cwd=tmp_path)
    assert outcomes(run) == ["duplicate"]
    assert not overlapped(run)


@pytest.mark.parametrize(("habits", "outcome"), [("", "pass"), ("retries", "duplicate"), ("retries key", "pass")])
def test_a_command_that_cannot_know_a_rerun_is_judged_on_its_resends(habits, outcome):
    run = job(ANN, f"stateless {habits}", state="none")
    assert outcomes(run) == ["skipped", outcome]
    assert any("cannot know that it is a rerun" in note for note in run.notes)


def test_a_rerun_has_the_same_id():
    assert outcomes(job("{id}=500", "stateless key", state="none", only=[KILL])) == ["pass"]


def test_state_elsewhere_needs_setup(tmp_path):
    (tmp_path / "state").mkdir()
    run = job(ANN, "skips", state="state", cwd=tmp_path)
    assert run.exit_status == 3
    assert "the second made no effect" in run.stopped
    assert "`--setup CMD`" in run.stopped

    run = job(ANN, "skips", state="state", cwd=tmp_path, setup="sh -c 'rm -r state; mkdir state'", only=[KILL])
    assert outcomes(run) == ["lost"]
    assert not overlapped(run)


def test_a_rerun_that_hangs_is_no_pass_and_ends_the_run_early():
    run = job(ANN, "hangs", timeout=2, isolate=True)
    assert outcomes(run) == ["inconclusive", "inconclusive"]
    assert "The rerun of the command did not end within 2 s" in run.results[0].reason
    assert "did not run" in run.results[1].reason
    assert run.exit_status == 3


SMTP = """
import smtplib, sys
with smtplib.SMTP(sys.argv[1], int(sys.argv[2]), "localhost") as server:
    server.sendmail("a@example.com", ["ann@example.com"], "Subject: Hi\\r\\n\\r\\nHello.")
"""


def test_smtp():
    run = run_command([sys.executable, "-ISc", SMTP, "{smtp.host}", "{smtp.port}", "{data_dir}"])
    assert outcomes(run) == ["duplicate", "duplicate"]
    assert "smtp has no idempotency keys" in run.results[0].findings[0].fix


STRIPE = """
import stripe
stripe.api_key, stripe.api_base = "sk_test_1", "https://api.stripe.test"
stripe.Charge.create(amount=500, currency="usd", source="tok_visa", description="{id}")
"""


def test_an_official_sdk_over_https_makes_a_new_key_in_each_run():
    run = run_command([sys.executable, "-c", STRIPE], fake_hosts={"api.stripe.test": "stripe"}, only=[KILL])
    assert outcomes(run) == ["duplicate"]
    assert "under different idempotency keys" in run.results[0].findings[0].message


@pytest.mark.parametrize(("options", "outcome"), [("", "duplicate"), ("--key-by-task", "pass")])
def test_an_agent_that_rewords_its_email(options, outcome):
    run = run_command(
        f"python agent.py --task {{id}} --openai {{openai.url}}/v1 --resend {{resend.url}} {options}",
        cwd=Path(__file__).parents[2] / "examples/no-config",
        chat="chat.toml",
        only=[KILL],
    )
    assert outcomes(run) == [outcome]
    for finding in run.results[0].findings:
        assert '"Your refund" to ann@example.com, then "Good news" to ann@example.com' in finding.message
