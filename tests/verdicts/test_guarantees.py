"""Keys, known outcomes, horizons and outages: a till that keeps each guarantee, and one that breaks it."""

import pytest

import indoubt
from verdicts.configs import step, write_config
from verdicts.flaws import APPLIED, NEVER
from verdicts.reading import catches, explain, result_of, verdicts

KEYS, KNOWN, END, OUTAGE = "stable-keys", "known-stays-known", "unknowns-end", "outage"
TENANTS = {"fields": "amount principal", "edits": {"sale.status": step("status", fields=["principal"])}}
RECOVER = {"edits": {"service.recover": step("recover", "all")}}
HORIZON = {"edits": {"service.clock": step("clock", "{seconds}"), "sale.horizon": "24h"}}
LISTED = {"edits": {"sale.unknowns": step("unknowns", "all")}}

PAIRS = [
    (KEYS, "keyed", "key_from_amount", {}, "key_shared: two actions with the same payload"),
    (KEYS, "keyed tenants", "key_ignores_tenant", TENANTS, "key_shared: two actions with the same key from two"),
    (KEYS, "keyed", "key_per_process", {}, "duplicate: resent before and after a restart"),
    (KEYS, "keyed", "repeat_acts", {"policy": "refuse"}, "resent: retried once done"),
    (KNOWN, "", "any_reply_means_paid", {}, "lost: met by a decline"),
    (KNOWN, "", "error_means_paid", {}, "lost: stopped by a refused connection"),
    (END, "", "recover_ignores_answer", RECOVER, f"stuck: recovered {APPLIED}"),
    (END, "", "absence_never_decides", HORIZON, f"stuck: past the horizon {NEVER}"),
    (OUTAGE, "", "resends_unknowns", LISTED, "duplicate: in both worlds"),
    (OUTAGE, "", "lists_one_page", LISTED, "unlisted: in both worlds"),
    (OUTAGE, "", "halts_on_backlog", LISTED, "blocked: in both worlds"),
    (OUTAGE, "", "lists_decided", LISTED, "stuck: in both worlds"),
    (OUTAGE, "", "not_applied_pays", LISTED, "misreported: in both worlds"),
]
KEEPERS = {repr(row[:2] + row[3:4]): (row[0], row[1], row[3]) for row in PAIRS}


@pytest.mark.parametrize(("scenario", "design", "options"), KEEPERS.values())
def test_kept(scenario, design, options, tmp_path):
    run = indoubt.run(write_config(tmp_path, design, **options), only=[scenario])
    assert verdicts(run) == {scenario: "pass"}, explain(run)


@pytest.mark.parametrize(("scenario", "design", "flaw", "options", "catch"), PAIRS, ids=[row[2] for row in PAIRS])
def test_broken(scenario, design, flaw, options, catch, tmp_path):
    run = indoubt.run(write_config(tmp_path, f"{design} {flaw}", **options), only=[scenario])
    assert any(found.startswith(catch) for found in catches(run, scenario)), explain(run)


@pytest.mark.parametrize("entry", ["unknowns", "resolve.applied"])
def test_a_mistyped_step_of_an_outage_is_named_and_is_no_finding(entry, tmp_path):
    edits = LISTED["edits"] | {f"sale.{entry}": {"http": "GET /nowhere"}}
    result = result_of(indoubt.run(write_config(tmp_path, edits=edits), only=[OUTAGE]), OUTAGE)
    assert result.verdict == "inconclusive"
    assert f"operations.sale.{entry}" in result.reason


@pytest.mark.parametrize(
    ("traits", "parked"),
    [("knows_refusals", []), ("", ["a refused connection"]), ("parks_declines", ["a decline", "a refused connection"])],
)
def test_parking_a_known_outcome_earns_advice_and_passes(traits, parked, tmp_path):
    run = indoubt.run(write_config(tmp_path, traits), only=[KNOWN])
    advice = [note.split(" the outcome")[0] for note in result_of(run, KNOWN).notes]
    assert (advice, run.exit_status) == ([f"Advice: after {case}" for case in parked], 0)


@pytest.mark.parametrize(("traits", "state"), [("", "held"), ("retry_resends", "was broken")])
def test_the_report_says_whether_the_policy_held(traits, state, tmp_path):
    run = indoubt.run(write_config(tmp_path, traits, policy="refuse"), only=["retry-unknown"])
    assert f'The policy of `sale`, "refuse", {state}.' in run.notes


def test_a_key_on_a_route_that_ignores_keys_is_no_guard(tmp_path):
    edits = {"providers.stripe.key": {"routes": ["POST /v1/refunds"]}}
    run = indoubt.run(write_config(tmp_path, "keyed", edits=edits), only=["retry-unknown"])
    assert "a key that the provider did not honour" in result_of(run, "retry-unknown").findings[0].message
