"""Defects that show only with a store, a second instance, a balance, `many_per` or a grant in the config."""

import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import indoubt
from driving import edit, eventually
from indoubt.api import select
from indoubt.catalogue import installed_scenarios
from programs import require_program
from servers import postgres_server, postgres_url
from verdicts.reading import ONCE, catches, explain, result_of, verdicts

__all__ = ["postgres_server", "postgres_url"]

STORE, SECOND, BALANCE, GRANT = "failing-store", "second-instance", "true-balance", "grant-single-use"
FIGURES = 'capture = { available = "$.available", held = "$.held", points = "$.points" }'


def added(table, line):
    return f"[{table}]\n", f"[{table}]\n{line}\n"


MEANS = {
    STORE: [("[env]", '[stores.db]\nurl = "{env.STORE_URL}"\n\n[env]'), ("{data_dir}/cashier.db", "{db.url}")],
    SECOND: [added("service", "instances = 2")],
    BALANCE: [added("operations.sale", f'balance = {{ http = "POST /balance/", {FIGURES} }}')],
    ONCE: [added("operations.sale", 'many_per = "order"')],
    GRANT: [],
}
HOOK = added("providers.stripe", 'webhook = "POST /hook/"')
NO_STATUS = ('status = { http = "POST /status/{id}" }', "")


@pytest.fixture
def config(tmp_path):
    shutil.copytree(Path(__file__).parent / "cashier", tmp_path, dirs_exist_ok=True)
    return tmp_path / "indoubt.toml"


def load(config, traits="", **environ):
    return indoubt.load_config(config, {**os.environ, "TRAITS": traits, **environ})


@pytest.fixture
def cashier(config, request):
    def run(scenario, traits, *replacements, experiment=""):
        """`experiment` picks those whose names begin so."""
        environ = {}
        if scenario == STORE:
            require_program("toxiproxy-server")
            environ["STORE_URL"] = request.getfixturevalue("postgres_url")
        whole = next(one for one in installed_scenarios() if one.id == scenario)
        part = replace(whole, experiments=[one for one in whole.experiments if one.name.startswith(experiment)])
        return indoubt.run(load(edit(config, *MEANS[scenario], *replacements), traits, **environ), scenarios=[part])

    return run


@pytest.mark.parametrize(
    ("scenario", "traits", "edits", "kind", "experiment"),
    [
        (STORE, "sends_unrecorded", [], "duplicate", "submitted without"),
        (STORE, "unsaved_means_failed", [], "guessed", "acked without"),
        (SECOND, "claims_in_memory", [], "duplicate", "asked while the other waits"),
        (SECOND, "checks_then_claims", [], "duplicate", "at both in burst"),
        (SECOND, "keyed last_write_wins", [], "misreported", "paused past its lease"),
        (BALANCE, "sweep_gives_back", [], "unbalanced", "a reply held past the sweep"),
        (BALANCE, "keyed holds_again", [], "unbalanced", "a lost reply"),
        (BALANCE, "retries_for_free", [], "unbalanced", "a decline and a retry"),
        (BALANCE, "settles_for_listeners", [], "unbalanced", "a caller that hangs up"),
        (BALANCE, "credits_each_callback", [HOOK], "unbalanced", "repeated callbacks"),
        (ONCE, "keyed key_from_order", [], "key_shared", "two equal actions"),
        (ONCE, "one_per_order", [NO_STATUS], "collapsed", "two equal actions"),
        (GRANT, "trusts_the_caller", [], "unapproved", "first used with another"),
        (GRANT, "spends_afterwards", [], "duplicate", "killed before the ack"),
        (GRANT, "saves_for_listeners", [], "lost", "after a hang up"),
        (GRANT, "result_acts_again", [], "duplicate", "after a hang up"),
    ],
)
def test_the_flaw_is_caught(cashier, scenario, traits, edits, kind, experiment):
    run = cashier(scenario, traits, *edits, experiment=experiment)
    assert any(catch.startswith(f"{kind}: {experiment}") for catch in catches(run, scenario)), explain(run)


@pytest.mark.parametrize(
    ("scenario", "traits", "edits", "starts"),
    [
        (STORE, "", [], 3),
        (STORE, "dies_with_store", [], 3),
        (STORE, "keyed never_reconnects", [], 3),
        (SECOND, "", [], 3),
        (SECOND, "keyed", [], 3),
        (BALANCE, "", [HOOK], 2),
        (BALANCE, "keyed", [], 1),
        (ONCE, "keyed", [], 1),
        (GRANT, "", [], 2),
        (GRANT, "refuses_changes", [], 2),
    ],
)
def test_its_corrected_twin_passes(cashier, scenario, traits, edits, starts):
    run = cashier(scenario, traits, *edits)
    assert (verdicts(run), run.service_starts) == ({scenario: "pass"}, starts), explain(run)
    assert [note for note in run.results[0].notes if "`webhook`" not in note] == []


def test_a_hold_may_stay_while_the_action_is_unknown(cashier):
    result = result_of(cashier(BALANCE, "", experiment="a lost reply"), BALANCE)
    assert (result.verdict, result.reason.startswith("Not judged")) == ("skipped", True), result


def test_a_config_without_the_means_gets_no_result(config):
    assert not {scenario.id for scenario, _ in select(load(config))} & {STORE, SECOND, BALANCE, ONCE}


@pytest.mark.parametrize(
    ("scenario", "mistake", "experiment", "reason"),
    [
        (BALANCE, (FIGURES, 'capture = { held = "$.held" }'), "a lost", "moved none of the numbers"),
        (BALANCE, ('"$.held"', '"$"'), "a lost", "`operations.sale.balance.capture.held` is not a number"),
        (GRANT, ("/result/{grant}", "/balance/"), "after a hang", "matches nothing in [grants.approval.answers]"),
    ],
)
def test_a_step_that_shows_nothing_is_no_pass(cashier, scenario, mistake, experiment, reason):
    result = result_of(cashier(scenario, "", mistake, experiment=experiment), scenario)
    assert (result.verdict, reason in result.reason) == ("inconclusive", True), result


@pytest.mark.parametrize(
    ("scenario", "mistake", "message"),
    [
        (SECOND, ("instances = 2", "instances = 3"), "service.instances"),
        (SECOND, added("service", 'kill = "true"'), "service.instances: indoubt must start and pause"),
        (SECOND, added("service", 'url = "http://127.0.0.1:8000"'), "put {port} in `service.url`"),
        (BALANCE, (f", {FIGURES}", ""), "operations.sale.balance: capture its numbers"),
        (BALANCE, ("held =", "order ="), "balance.capture.order: {order} means something else"),
        (ONCE, ('many_per = "order"', 'many_per = "ordr"'), "did you mean `order`?"),
        (ONCE, added("operations.sale", 'once_per = "order"'), "leave one out"),
        (ONCE, ("/pay/{id}", "/pay/{order}"), "`submit` must send {id}"),
    ],
)
def test_mistakes_are_named(config, scenario, mistake, message):
    with pytest.raises(indoubt.ConfigError) as raised:
        load(edit(config, *MEANS[scenario], mistake))
    assert message in str(raised.value)


def test_a_result_cannot_rest_on_the_reply_that_was_lost(config):
    captures = ('"{amount}" } }\nresult', '"{amount}" }, capture = { use = "$.use" } }\nresult')
    with pytest.raises(indoubt.ConfigError, match=r"grants.approval.result: it cannot use \{use\}"):
        load(edit(config, captures, ("/result/{grant}", "/result/{use}")))


def test_a_paused_instance_does_not_outlive_a_killed_harness(config):
    (config.parent / "paused.py").write_text(PAUSED_FOR_GOOD)
    edit(config, *MEANS[SECOND])
    environ = {**os.environ, "TRAITS": ""}
    with subprocess.Popen(["python", "paused.py"], cwd=config.parent, env=environ, stdout=subprocess.PIPE) as harness:
        try:
            assert harness.stdout.readline() == b"paused\n"
            instances = [one for one in psutil.Process(harness.pid).children() if "main.py" in one.cmdline()]
            assert sorted(one.status() == psutil.STATUS_STOPPED for one in instances) == [False, True]
        finally:
            harness.send_signal(signal.SIGKILL)
    eventually(lambda: not any(map(is_alive, instances)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


PAUSED_FOR_GOOD = """
import asyncio, indoubt

scenario = indoubt.Scenario("paused", "It stays paused.")

@scenario.experiment(lambda story: (), phase=indoubt.Phase("paused"))
async def for_good(action):
    async with action.paused(), action.second_instance():
        print("paused", flush=True)
        await asyncio.sleep(60)

indoubt.run(scenarios=[scenario])
"""


def test_a_grant_that_does_nothing_at_its_provider_stops_the_run(cashier):
    named = added("grants.approval", 'provider = "resend"'), added("operations.sale", 'provider = "stripe"')
    run = cashier(GRANT, "", *named, ("[env]", "[providers.resend]\n[env]"))
    assert "nothing happened at resend" in run.stopped
