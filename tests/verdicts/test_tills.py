"""Correct tills pass, each flaw is caught for the right reason, and `isolate` agrees with a shared round."""

import pytest

import indoubt
from verdicts.configs import write_config
from verdicts.flaws import CORRECT, FLAWED
from verdicts.reading import FIVE, catches, explain, non_passes


def each(tills):
    return pytest.mark.parametrize("till", tills, ids=lambda till: till.name)


def assert_caught(run, till):
    for scenario, expected in till.fails.items():
        assert any(catch.startswith(expected) for catch in catches(run, scenario)), explain(run)


@each(FLAWED)
def test_shared(till, tmp_path):
    run = indoubt.run(till.config(tmp_path))
    assert non_passes(run) == till.non_passes, explain(run)
    assert_caught(run, till)
    assert run.exit_status == 1


@each(CORRECT + FLAWED)
def test_isolated(till, tmp_path):
    """A flawed till runs only what it must fail; benchmarks/equal_verdicts.py runs the rest too."""
    run = indoubt.run(till.config(tmp_path), only=list(till.fails), isolate=True)
    assert non_passes(run) == dict.fromkeys(till.fails, "fail"), explain(run)
    assert_caught(run, till)


@pytest.mark.parametrize("check", FIVE)
def test_each_check_has_flaws_of_several_kinds(check):
    assert len({till.fails[check].partition(":")[0] for till in FLAWED if check in till.fails}) >= 2


def test_a_breaker_that_a_shared_round_trips_is_cleared_by_running_alone(tmp_path):
    run = indoubt.run(write_config(tmp_path, "keyed breaker"))
    assert any(reply.status == 503 for reply in indoubt.only(indoubt.Replied, run.history.events))
    assert run.history.round > 1
    assert non_passes(run) == {}, explain(run)
