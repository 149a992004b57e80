"""Several operations in one config, and scenarios of a user's own."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

import indoubt
from indoubt.report import text
from indoubt_providers import Reply
from verdicts.configs import operation, write_config
from verdicts.reading import FIVE, RETRY, catches, explain, result_of, verdicts

PACK = """
from indoubt import Scenario

scenario = Scenario("three-times", "Three submits leave one effect.")

@scenario.experiment(lambda story: ())
async def thrice(action, case):
    for _ in range(3):
        await action.submit()
"""


def own_scenario(check, script):
    scenario = indoubt.Scenario("own", "A scenario of the user's own.")
    scenario.experiment(check)(script)
    return scenario


async def submitted(action, case):
    await action.submit()


def test_operations_share_the_starts_and_are_judged_apart(tmp_path):
    edits = {"operations.tolerant": operation(policy="no-omissions")}
    run = indoubt.run(write_config(tmp_path, "retry_resends", edits=edits))
    expected = {(check, name): "pass" for check in FIVE for name in ("sale", "tolerant")} | {(RETRY, "sale"): "fail"}
    assert {(one.scenario, one.subject): one.verdict for one in run.results} == expected, explain(run)
    assert run.service_starts == 3


def test_a_scenario_that_is_passed_in(tmp_path):
    def objects(story):
        yield story.finding("misreported", "Not to my taste.", story.reply("submit"), fix="None.")

    run = indoubt.run(write_config(tmp_path), scenarios=[own_scenario(objects, submitted)])
    assert (verdicts(run), catches(run, "own")) == ({"own": "fail"}, ["misreported: submitted"])


def test_a_scenario_that_is_found_by_entry_point(tmp_path):
    (tmp_path / "pack.py").write_text(PACK)
    (info := tmp_path / "pack-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pack\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[indoubt.scenarios]\nthree-times = pack:scenario\n")
    config, saved = write_config(tmp_path, "repeat_acts"), tmp_path / "run.json"
    command = [sys.executable, "-m", "indoubt", "run", config, "--only", "three-times", "--json", saved]
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}).returncode == 1
    (result,) = json.loads(saved.read_text())["results"]
    assert (result["scenario"], result["findings"][0]["kind"]) == ("three-times", "duplicate")


def test_a_check_that_raises_is_inconclusive(tmp_path):
    run = indoubt.run(write_config(tmp_path), scenarios=[own_scenario(lambda story: 1 / 0, submitted)])
    assert (verdicts(run), run.exit_status) == ({"own": "inconclusive"}, 3)
    assert "ZeroDivisionError" in result_of(run, "own").detail


def test_a_script_that_raises_is_inconclusive(tmp_path):
    async def clumsy(action, case):
        await action.crash(indoubt.World.APPLIED)
        raise KeyError("clumsy")

    run = indoubt.run(write_config(tmp_path), scenarios=[own_scenario(lambda story: (), clumsy)])
    assert verdicts(run) == {"own": "inconclusive"}
    assert "KeyError" in result_of(run, "own").detail


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda action: action.crash(indoubt.World.APPLIED), "`crash(...)` was called without `await`"),
        (lambda action: action.sibling().callbacks.deliver(), "`deliver(...)` was called without `await`"),
        (lambda action: action.outage(), "`outage(...)` was called without `with`"),
        (lambda action: action.slow_call(), "`slow_call(...)` was called without `async with`"),
    ],
)
def test_a_call_that_never_began_is_no_pass(tmp_path, slip, said):
    async def forgetful(action):
        slip(action)
        await action.submit()

    run = indoubt.run(write_config(tmp_path, quiet=0.05), scenarios=[own_scenario(lambda story: (), forgetful)])
    assert verdicts(run) == {"own": "inconclusive"}
    assert said in result_of(run, "own").reason


async def throttled(call):
    call.deliver()
    return Reply(429, {"content-type": "application/json"}, b"{}")


async def clumsy_fault(call):
    raise KeyError("clumsy")


async def returns_the_outcome(call):
    return call.deliver()


async def does_nothing(call):
    return call.deliver().reply


async def delays(call):
    await asyncio.sleep(0.01)
    return call.deliver().reply


def test_an_experiment_with_no_step_is_no_pass(tmp_path):
    async def idle(action):
        pass

    run = indoubt.run(write_config(tmp_path, quiet=0.05), scenarios=[own_scenario(lambda story: (), idle)])
    assert verdicts(run) == {"own": "inconclusive"}
    assert "took no step" in run.results[0].reason


@pytest.mark.parametrize(
    ("fault", "verdict", "why"),
    [
        (throttled, "fail", "the service gets a 429"),
        (clumsy_fault, "inconclusive", "KeyError"),
        (returns_the_outcome, "inconclusive", "not Outcome"),
        (does_nothing, "inconclusive", "did not land"),
        (delays, "pass", "1 passed"),
    ],
)
def test_a_fault_of_the_users_own(tmp_path, fault, verdict, why):
    async def met(action):
        await action.submit_through(fault)

    run = indoubt.run(write_config(tmp_path, quiet=0.05), scenarios=[own_scenario(indoubt.outcome, met)])
    assert verdicts(run) == {"own": verdict}
    assert why in text.plain(text.whole(run))
