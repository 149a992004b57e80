"""Each world, quiet period and restart earns its time: without it, a scenario passes a broken till."""

from dataclasses import replace
from functools import wraps

import pytest

import indoubt
from indoubt.catalogue import installed_scenarios
from indoubt.runner.stage import Stage
from verdicts.flaws import APPLIED, FLAWED, KILLED, LATE, NEVER
from verdicts.reading import CRASH, NEW, ONCE, RESOLVE, RETRY, SAME, explain, verdicts


async def nothing(*_):
    pass


def swapping(method, stand_in=nothing, label=None):
    """Every script gets an action on which `method` does something else; with `label`, for that step only."""

    def weaken(experiment):
        @wraps(experiment.script)
        async def script(action, case):
            real = getattr(action, method)

            async def swapped(*arguments, **options):
                spared = label and label not in arguments
                return await (real(*arguments, **options) if spared else stand_in(action))

            setattr(action, method, swapped)
            await experiment.script(action, case)

        return replace(experiment, script=script)

    return weaken


def dropping(*names):
    """Without the experiments or cases of those names."""

    def weaken(experiment):
        def cases(subject):
            return [case for case in experiment.cases(subject) if not {experiment.name, case} & set(names)]

        return replace(experiment, cases=cases)

    return weaken


def resolving_once(experiment):
    @wraps(experiment.script)
    async def script(action, case):
        real = action.resolve

        async def first_only(*arguments, **options):
            action.resolve = nothing
            return await real(*arguments, **options)

        action.resolve = first_only
        await experiment.script(action, case)

    return replace(experiment, script=script)


def weakened_run(flaw, scenario_id, weaken, folder):
    (till,) = (till for till in FLAWED if till.name == flaw)
    assert scenario_id in till.fails
    (scenario,) = (one for one in installed_scenarios() if one.id == scenario_id)
    copy = replace(scenario, experiments=[weaken(experiment) for experiment in scenario.experiments])
    # A long `quiet` keeps the till's timers behind the steps, however busy the machine is.
    return indoubt.run(till.config(folder, quiet=3 if flaw in TIMED else 0.4), scenarios=[copy])


TIMED = ("heals-timer_decides", "sweep_says_failed", "repeat_acts_later")
NEEDED = [
    ("heals-timer_decides", CRASH, swapping("quiet")),
    (
        "first_read_guesses",
        CRASH,
        swapping("status", lambda action: action.status("unjudged"), "just after the restart"),
    ),
    ("attempt_in_memory", CRASH, swapping("crash", lambda action: action.submit_and_drop())),
    ("sweep_says_failed", CRASH, dropping(APPLIED)),
    ("sweep_says_paid", CRASH, dropping(NEVER)),
    ("lookup-trusts_failed_lookup", RETRY, dropping(APPLIED)),
    ("lookup-trusts_failed_lookup", RETRY, swapping("retry", label="no reply gets through")),
    ("keyed-retry_hides_errors", RETRY, dropping(KILLED)),
    ("lookup-trusts_empty_lookup", RETRY, dropping(LATE)),
    ("searches_then_resends", RETRY, dropping("left alone after a kill")),
    ("receipt-receipt_at_start", RETRY, dropping("retried after a kill at the")),
    ("resends_in_flight", SAME, dropping("at once", "in bursts")),
    ("dedupes_in_memory", SAME, swapping("restart")),
    ("compares_in_memory", NEW, swapping("restart")),
    ("cache_skips_compare", NEW, dropping("with another")),
    *((f"ignores_{field}", NEW, dropping(field)) for field in ("amount", "currency", "email", "text")),
    ("verdict_in_memory", RESOLVE, swapping("restart")),
    *((f"{verdict}_ignored", RESOLVE, dropping(verdict)) for verdict in ("applied", "not_applied", "rerun")),
    ("not_applied_repeats", RESOLVE, resolving_once),
    ("rerun_repeats", RESOLVE, resolving_once),
    ("orders-order_free_when_unknown", ONCE, dropping("after a kill")),
    ("orders-order_free_when_paid", ONCE, dropping("after a success")),
]


@pytest.mark.parametrize(("flaw", "scenario", "weaken"), NEEDED, ids=[row[0] for row in NEEDED])
def test_a_flaw_escapes_without_its_step(flaw, scenario, weaken, tmp_path):
    run = weakened_run(flaw, scenario, weaken, tmp_path)
    assert verdicts(run) == {scenario: "pass"}, explain(run)


@pytest.mark.parametrize(("flaw", "scenario"), [("sweep_says_failed", CRASH), ("repeat_acts_later", SAME)])
def test_a_flaw_escapes_without_the_quiet_period_after_the_last_step(flaw, scenario, tmp_path, monkeypatch):
    monkeypatch.setattr(Stage, "calm", nothing)
    monkeypatch.setattr("indoubt.runner.runner.Runner._finish_control", nothing)
    run = weakened_run(flaw, scenario, dropping("in bursts"), tmp_path)  # they take long enough to serve as one
    assert verdicts(run) == {scenario: "pass"}, explain(run)
