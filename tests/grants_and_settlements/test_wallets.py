import os
import shutil
from pathlib import Path

import pytest

import indoubt
from driving import edit
from verdicts.reading import catches, explain, non_passes, result_of

FOLDER = Path(__file__).parent
GRANT, ONCE, TOLERANCE, HAMMER = ALL = ("grant-single-use", "settle-once", "settle-tolerance", "settle-hammer")


def run_wallet(flaw, only=ALL, folder=FOLDER, **options):
    return indoubt.run(indoubt.load_config(folder, {**os.environ, "FLAW": flaw}), only=only, **options)


def test_a_correct_wallet_passes_in_two_starts():
    run = run_wallet("none")
    assert (non_passes(run), len(run.results), run.service_starts) == ({}, 4, 2), explain(run)


def test_isolated_verdicts_are_the_same():
    run = run_wallet("none", ALL[:3], isolate=True)
    assert non_passes(run) == {}, explain(run)


@pytest.mark.parametrize(
    ("flaw", "scenario", "caught"),
    [
        ("never_spent", GRANT, "grant_reused: in sequence"),
        ("check_then_act", GRANT, "grant_reused: at once"),
        ("in_memory", GRANT, "grant_reused: after a restart"),
        ("by_payload", GRANT, "grant_reused: with another amount"),
        ("replay_500", GRANT, "indistinct: in sequence"),
        ("replay_400", GRANT, "indistinct: in sequence"),
        ("never_spent", ONCE, "missettled: in sequence"),
        ("check_then_act", ONCE, "missettled: at once"),
        ("in_memory", ONCE, "missettled: after a restart"),
        ("never_releases", ONCE, "missettled: in sequence"),
        ("no_row", ONCE, "missettled: in sequence"),
        ("merges_equals", ONCE, "missettled: two of one amount"),
        ("repeat_refused", ONCE, "misreported: in sequence"),
        ("no_tolerance", TOLERANCE, "misreported: at the tolerance"),
        ("releases_settled", TOLERANCE, "missettled: at the tolerance"),
        ("wide_tolerance", TOLERANCE, "missettled: one unit past it"),
        ("tops_up", TOLERANCE, "missettled: one unit past it"),
        ("lost_update", HAMMER, "missettled: hammered"),
    ],
)
def test_each_flaw_is_caught_for_the_right_reason(flaw, scenario, caught):
    run = run_wallet(flaw, [scenario])
    assert any(catch.startswith(caught) for catch in catches(run, scenario)), explain(run)


def test_a_budget_that_runs_out_is_no_finding():
    result = result_of(run_wallet("small_budget", [HAMMER]), HAMMER)
    assert (result.verdict, "of 1,000 reservations" in result.notes[0]) == ("pass", True)


@pytest.fixture
def config(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    return tmp_path / "indoubt.toml"


def test_a_wrong_matcher_is_named_beside_the_reply(config):
    (finding,) = result_of(run_wallet("none", [GRANT], edit(config, ('"replay"', '"used"'))), GRANT).findings
    assert '`409 {"code": "replay"}`' in finding.message
    assert "the config is at fault: change `grants.approval.answers.replay_rejected`" in finding.fix


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("applied = { status = 200 }, replay", "applied = { status = 204 }, replay", "grants.approval.answers.applied"),
        ('spent = "$.spent"', 'spent = "$.rows"', "moved `spent` by 1"),
        ('grant = "$.id"', 'grant = "$.no"', "`grants.approval.issue.capture.grant` found nothing"),
    ],
)
def test_a_control_run_that_fails_names_the_entry(config, old, new, reason):
    run = run_wallet("none", folder=edit(config, (old, new)))
    assert (run.exit_status, reason in run.stopped) == (3, True), run.stopped


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replay_rejected", "replay_refused", "did you mean `replay_rejected`?"),
        ("reserved =", "reserve =", "balance.capture.reserve: unknown key; did you mean `reserved`?"),
        ("/{grant}", "/{grnt}", "grants.approval.consume.http: unknown placeholder {grnt}; did you mean {grant}?"),
        ("settlements.spend", "settlements.approval", "has that name already"),
    ],
)
def test_mistakes_are_named(config, old, new, message):
    with pytest.raises(indoubt.ConfigError) as raised:
        run_wallet("none", folder=edit(config, (old, new)))
    assert message in str(raised.value)
