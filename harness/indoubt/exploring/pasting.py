"""A schedule as a scenario in Python."""

from enum import Enum
from pathlib import Path

from indoubt.exploring.schedule import Field, Order, Schedule

_PLAYERS = {1: "first", 2: "second", 3: "third"}
_TEMPLATE = """\
import indoubt
from indoubt import {names}

scenario = Scenario("found-by-explore", "A schedule that once ended in a `{kind}` finding.")


@scenario.experiment(schedule_checks, alone=True{phase})
async def schedule(action):
    async with Player(action) as first:
{body}


def test_schedule():
    run = indoubt.run({config!r}, scenarios=[scenario], only=[{only!r}])
    indoubt.Terminal().report(run)
    assert run.exit_status == 0
"""


def as_python(schedule: Schedule, config: Path, kind: str, *, short_window: bool) -> str:
    lines, named = [], {1}
    for step in schedule.steps:
        if step.action not in named:
            named.add(step.action)
            lines.append(f"{_PLAYERS[step.action]} = first.another()")
        lines.append(f"await {_PLAYERS[step.action]}.{step.do}({', '.join(map(_source, step.arguments))})")
    enums = {type(one) for step in schedule.steps for one in step.arguments} - {Field, Order}
    names = {"Player", "Scenario", "schedule_checks", *(one.__name__ for one in enums), *["Phase"] * short_window}
    return _TEMPLATE.format(
        names=", ".join(sorted(names)),
        kind=kind,
        phase=', phase=Phase("keys expire", short_window=True)' * short_window,
        body="\n".join(" " * 8 + line for line in lines),
        config=str(config),
        only=f"found-by-explore:{schedule.operation}",
    )


def _source(value: Enum) -> str:
    return f'"{value}"' if isinstance(value, Field | Order) else f"{type(value).__name__}.{value.name}"
