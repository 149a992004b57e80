"""Kinds of defect met in the field: a till with the flaw is caught, and its corrected twin passes."""

import pytest

import indoubt
from indoubt.history.events import Began
from verdicts.configs import step, write_config
from verdicts.reading import CRASH, NEW, ONCE, RETRY, SAME, catches, explain, verdicts

BAD, SLOW, TIME = "bad-reply", "slow-provider", "time-passes"
TOLD = {"edits": {"env.WINDOW": "{stripe.window}"}}
CLOCK = {"edits": {"service.clock": step("clock", "{seconds}")}}
MAIL = {"fields": "amount email"}
SPARE = {"providers.spare": {"profile": "resend"}, "env.SPARE_URL": "{spare.url}", "env.SPARE_KEY": "{spare.api_key}"}

# kind, scenario, the correct design, its flaw, options, and how the catch begins
KINDS = [
    ("K01", BAD, "", "error_means_failed", {}, "duplicate: met by no reply"),
    ("K01", BAD, "", "502_means_failed", {}, "duplicate: met by a proxy's 502"),
    ("K01", BAD, "", "500_means_failed", {}, "duplicate: met by the provider's 500"),
    ("K02", BAD, "", "unreadable_means_failed", {}, "duplicate: met by a success with"),
    ("K03", BAD, "keyed", "409_means_failed", {}, "indistinct: met by no reply, then a conflict"),
    ("K05", CRASH, "", "attempt_in_memory", {}, "lost: killed"),
    ("K07", BAD, "keyed", "key_per_error", {}, "duplicate: met by"),
    ("K08", BAD, "", "client_resends", {}, "duplicate: met by"),
    ("K08", BAD, "mail keyed", "falls_back", {"edits": SPARE}, "duplicate: met by"),
    ("K09", TIME, "keyed", "trusts_key_for_ever", TOLD, "duplicate: the key expires while it is down"),
    ("K09", TIME, "keyed never_asks", "trusts_key_for_ever", CLOCK, "duplicate: older than the key's window"),
    ("K11", NEW, "", "compares_in_memory", {}, "collapsed: after a restart"),
    ("K12", SAME, "", "resends_in_flight", {}, "duplicate: at once"),
    ("K13", SLOW, "", "lease_reruns", {}, "duplicate: slower than any lease"),
    ("K14", CRASH, "", "stays_in_flight", {"quiet": 0.1}, "stuck: killed"),
    ("K15", SLOW, "", "cancels_on_hang_up", {"quiet": 0.1}, "stuck: the caller hangs up"),
    ("K16", BAD, "keyed announces", "announces_again", MAIL, "duplicate: met by"),
    ("K17", ONCE, "orders", "order_free_when_unknown", {}, "duplicate: after a kill"),
    ("K18", TIME, "never_asks", "clean_up_fails", CLOCK, "duplicate: older than a month"),
    ("K18", TIME, "never_asks", "clean_up_deletes", CLOCK, "lost: older than a month"),
    ("K18", TIME, "never_asks", "clean_up_pays", CLOCK, "lost: older than a month"),
    ("K19", BAD, "lookup", "500_means_absent trusts_empty_lookup", {}, "duplicate: met by no reply, then lookups"),
    ("K19", TIME, "", "old_and_unasked_fails", CLOCK, "duplicate: older than a month"),
    ("K19", RETRY, "lookup", "trusts_empty_lookup", {"lag": 20}, "duplicate: retried before the request lands"),
    ("K25", SLOW, "queue few_workers", "queue_in_memory", {"quiet": 0.2}, "lost: killed with work queued"),
]
TWINS = {repr(row[1:3] + row[4:5]): (row[1], row[2], row[4]) for row in KINDS}


@pytest.mark.parametrize(
    ("kind", "scenario", "design", "flaw", "options", "catch"), KINDS, ids=lambda one: str(one)[:24]
)
def test_the_flaw_is_caught(kind, scenario, design, flaw, options, catch, tmp_path):
    run = indoubt.run(write_config(tmp_path, f"{design} {flaw}", **options), only=[scenario])
    assert any(found.startswith(catch) for found in catches(run, scenario)), explain(run)


@pytest.mark.parametrize(("scenario", "design", "options"), TWINS.values())
def test_its_corrected_twin_passes(scenario, design, options, tmp_path):
    run = indoubt.run(write_config(tmp_path, design, **options), only=[scenario])
    assert verdicts(run) == {scenario: "pass"}, explain(run)


@pytest.mark.parametrize(("design", "verdict"), [("keyed receipt", "fail"), ("keyed", "pass")])
def test_an_effect_that_is_given_up_breaks_no_omissions(design, verdict, tmp_path):
    run = indoubt.run(write_config(tmp_path, design, policy="no-omissions"), only=[BAD])
    assert verdicts(run) == {BAD: verdict}, explain(run)
    assert catches(run, BAD) == ["lost: stopped short of the resend email to {email}"] * (verdict == "fail")


@pytest.mark.parametrize(("flaw", "verdict"), [("", "pass"), ("error_means_failed", "fail")])
def test_without_toxiproxy_the_gate_outlasts_the_timeout(flaw, verdict, tmp_path):
    config = indoubt.load_config(write_config(tmp_path, flaw, timeout=2, edits={"gate": None}), {"PATH": ""})
    run = indoubt.run(config, only=[SLOW])
    assert verdicts(run) == {SLOW: verdict}, explain(run)
    assert "slower than the timeout" in {one.experiment for one in indoubt.only(Began, run.history.events)}
