"""A kiosk that mishandles a callback or a pending payment is caught, and its corrected twin passes."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import indoubt
from indoubt_scenarios import bad_reply, callbacks, pending, true_balance
from programs import require_program
from verdicts.configs import ANSWERS, write_config
from verdicts.reading import catches, explain, result_of, verdicts

MAIN = shlex.join([sys.executable, "-S", str(Path(__file__).parent / "kiosk" / "main.py"), "{port}"])
CALLBACKS, PENDING, BAD, BALANCE = "callbacks", "pending", "bad-reply", "true-balance"
EVERY_RECEIPT = {"stripe": "no-duplicates", "resend": "no-omissions"}


def kiosk(folder, traits, *, webhook=True, policy="no-duplicates", secret="{stripe.webhook_secret}"):
    by_order = "key_per_attempt" in traits
    sale = "{order}" if by_order else "{id}"
    states = ANSWERS | {"accepted": ["sending", "pending"]}
    operation = {
        "provider": "stripe",
        "policy": policy,
        "submit": {"http": f"POST /submit/{sale}", "json": {"key": "{id}", "amount": "{amount}", "email": "{email}"}},
        "status": {"http": f"POST /status/{sale}"},
        "balance": {"http": "POST /balance/all", "capture": {"credits": "$.credits"}},
        "resolve": {"not_applied": {"http": f"POST /not_applied/{sale}"}},
        "answers": {name: [{"json": {"state": state}} for state in ones] for name, ones in states.items()},
        **({"prepare": {"http": "POST /order/new", "capture": {"order": "$.order"}}} if by_order else {}),
    }
    stripe = {"pending": True, **({"webhook": "POST /hook/stripe"} if webhook else {})}
    env = {"TRAITS": traits, "DB": "{data_dir}/kiosk.db", "SECRET": secret}
    edits = {
        "only": None,
        "service.start": MAIN,
        "env": env | {"STRIPE": "{stripe.url}", "RESEND": "{resend.url}"},
        "providers": {"stripe": stripe, "resend": {}},
        "operations": {"sale": operation},
    }
    return write_config(folder, quiet=0.1, edits=edits)


def run_kiosk(folder, scenario, traits, experiment="", *, commits=False, **options):
    """Without strace on its PATH, a run kills at no commits."""
    config = indoubt.load_config(kiosk(folder, traits, **options), None if commits else {"PATH": ""})
    whole = {CALLBACKS: callbacks, PENDING: pending, BAD: bad_reply, BALANCE: true_balance}[scenario].scenario
    chosen = [one for one in whole.experiments if not experiment or experiment.startswith(one.name)]
    return indoubt.run(config, scenarios=[replace(whole, experiments=chosen)])


ONCE = "receipt unkeyed_receipt trusts_reply"
OMITS = {"policy": EVERY_RECEIPT}
# kind, scenario, the correct design, its flaw, options, and how the catch begins
KINDS = [
    ("K04", PENDING, "", "pending_is_paid", {}, "guessed: pending and then it"),
    ("K04", PENDING, "", "pending_is_failed", {}, "duplicate: pending and then it"),
    ("K04", PENDING, "", "ignores_failure", {}, "stuck: pending and then it fails"),
    ("K04", PENDING, "", "last_write_wins", {}, "stuck: pending and then it succeeds, with its callbacks in reverse"),
    ("K20", CALLBACKS, "", "drops_late_success", {}, "misreported: success after a verdict"),
    ("K20", CALLBACKS, "reverses", "never_marks reverses_again", {}, "duplicate: success after a verdict"),
    ("K21", CALLBACKS, "", "last_write_wins", {}, "misreported: stale news of a decline"),
    (
        "K21",
        CALLBACKS,
        "key_per_attempt apologises receipt",
        "last_write_wins",
        {},
        "misreported: stale news of a decline",
    ),
    ("K21", CALLBACKS, "", "created_resets", {}, "stuck: in reverse order"),
    ("K22", CALLBACKS, "by_intent", "discards_early", {}, "stuck: before the reply"),
    ("K22", CALLBACKS, "", "reply_overwrites", {}, "stuck: before the reply"),
    ("K23", CALLBACKS, ONCE, "never_marks", {}, "duplicate: repeated in sequence"),
    ("K23", CALLBACKS, ONCE, "no_lock", {}, "duplicate: several copies at once"),
    ("K23", CALLBACKS, ONCE, "marks_in_memory", {}, "duplicate: repeated after a restart"),
    ("K23", CALLBACKS, "", "repeat_is_error", {}, "indistinct: repeated in sequence"),
    ("K24", CALLBACKS, "receipt", "marks_first", OMITS, "lost: killed at the resend email"),
    ("K24", CALLBACKS, "receipt", "marks_first", OMITS, "lost: failing at the resend email"),
    ("K24", CALLBACKS, "receipt thanks_first", "marks_first", {}, "stuck: failing at the resend email"),
]
OTHER_DESIGNS = [
    (PENDING, "queues polls", {"webhook": False}),
    (PENDING, "trusts_reply parks_pending", {"webhook": False}),
    (CALLBACKS, "flags", {}),
    (CALLBACKS, "queues inbox refetches receipt", OMITS),
    (CALLBACKS, "one_thread trusts_reply", {}),
]
CORRECT = {repr(row): row for row in [*((row[1], row[2], row[4]) for row in KINDS), *OTHER_DESIGNS]}


@pytest.mark.parametrize(
    ("kind", "scenario", "design", "flaw", "options", "catch"), KINDS, ids=lambda one: str(one)[:24]
)
def test_the_flaw_is_caught(kind, scenario, design, flaw, options, catch, tmp_path):
    run = run_kiosk(tmp_path, scenario, f"{design} {flaw}", catch.partition(": ")[2], **options)
    assert any(found.startswith(catch) for found in catches(run, scenario)), explain(run)


@pytest.mark.parametrize(("scenario", "design", "options"), CORRECT.values(), ids=lambda one: str(one)[:40])
def test_a_correct_design_passes(scenario, design, options, tmp_path):
    run = run_kiosk(tmp_path, scenario, design, **options)
    assert verdicts(run) == {scenario: "pass"}, explain(run)


@pytest.mark.parametrize(
    ("design", "experiment", "advice"),
    [
        ("trusts_reply only_acks", "success after a verdict", "not seen to decide an unknown"),
        ("receipt at_most_once", "failing at the", "`no-omissions` would fail"),
    ],
)
def test_what_may_be_a_choice_earns_only_advice(design, experiment, advice, tmp_path):
    run = run_kiosk(tmp_path, CALLBACKS, design, experiment)
    assert verdicts(run) == {CALLBACKS: "pass"}, explain(run)
    assert any(advice in note for note in result_of(run, CALLBACKS).notes)


@pytest.mark.parametrize(
    ("flaw", "found"), [("", []), ("marks_first", ["stuck: killed at each commit of the handler"])]
)
def test_a_kill_between_the_mark_and_the_work(flaw, found, tmp_path):
    if sys.platform != "linux":
        pytest.skip("strace runs only on Linux")
    require_program("strace")
    run = run_kiosk(tmp_path, CALLBACKS, flaw, "killed at each commit of the handler", commits=True)
    assert (verdicts(run), catches(run, CALLBACKS)) == ({CALLBACKS: "fail" if flaw else "pass"}, found), explain(run)
    assert len(list(indoubt.only(indoubt.Interrupted, run.history.events))) > 1 - bool(flaw)


@pytest.mark.parametrize(
    ("scenario", "traits", "experiment", "kinds"),
    [
        (BAD, "sweeps_unknowns", "left alone while the request lands late", {"misreported", "duplicate"}),
        (BALANCE, "polls created_resets", "stale news of a pending payment", {"unbalanced"}),
        (BALANCE, "polls", "stale news of a pending payment", set()),
    ],
)
def test_a_wrong_state_counts_although_later_news_repairs_it(scenario, traits, experiment, kinds, tmp_path):
    run = run_kiosk(tmp_path, scenario, traits, experiment)
    assert verdicts(run) == {scenario: "fail" if kinds else "pass"}, explain(run)
    assert {finding.kind for finding in run.results[0].findings} <= kinds, explain(run)


def test_a_handler_that_takes_nothing_is_no_pass(tmp_path):
    run = run_kiosk(tmp_path, CALLBACKS, "trusts_reply", "in reverse order", secret="wrong")
    assert verdicts(run) == {CALLBACKS: "inconclusive"}, explain(run)
    assert "took no callback" in result_of(run, CALLBACKS).reason


def test_pending_is_refused_for_a_provider_that_has_no_such_state(tmp_path):
    with pytest.raises(indoubt.ConfigError, match=r"providers\.resend\.pending.*no pending state"):
        indoubt.load_config(write_config(tmp_path, edits={"providers.resend.pending": True}))
