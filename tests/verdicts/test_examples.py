"""Every example is correct, so it passes everything, in few starts and whether or not its rounds are shared."""

from pathlib import Path

import pytest

import indoubt
from indoubt.history.events import Began
from programs import require_program
from verdicts.reading import explain, non_passes

EXAMPLES = sorted(config.parent for config in (Path(__file__).parents[2] / "examples").glob("*/indoubt.toml"))
ONE_CALL_AT_A_TIME = ("single-threaded", "queue", "cron-outbox")

each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)


def passing_run(example, **options):
    if example.name == "node":
        require_program("node")
    run = indoubt.run(example / "indoubt.toml", **options)
    assert (non_passes(run), run.checks_run, run.exit_status) == ({}, 5, 0), explain(run)
    return run


@each_example
def test_shared(example):
    run = passing_run(example)
    if example.name in ONE_CALL_AT_A_TIME:
        assert run.service_starts <= 12
    elif example.name == "anonymous-calls":
        assert any("one at a time" in note for note in run.notes)
    else:
        assert run.service_starts == (0 if example.name == "cli" else 3)


@each_example
def test_isolated(example):
    run = passing_run(example, isolate=True)
    rounds = [began.round for began in indoubt.only(Began, run.history.events) if began.scenario != "control"]
    assert len(set(rounds)) == len(rounds)
