"""Running a config from Python."""

import os
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from indoubt.catalogue import installed_scenarios, require_known
from indoubt.config.config import Config
from indoubt.config.load import load_config
from indoubt.errors import ConfigError, nearest
from indoubt.interruption import carry_out, returned
from indoubt.judge.results import Run
from indoubt.runner.rig import open_rig
from indoubt.runner.runner import Runner
from indoubt.scenario import TOXIPROXY, Scenario, Subject, unmet


def select(
    config: Config, only: Collection[str] = (), scenarios: Sequence[Scenario] | None = None
) -> list[tuple[Scenario, Subject]]:
    """Each scenario with each operation that it concerns. `only` holds "scenario" or "scenario:operation"."""
    installed = installed_scenarios()
    require_known(config.document.only, [*installed, *(scenarios or ())], f"{config.path}: only")
    if scenarios is None and not only and config.document.only:
        only = [*config.document.only, *config.document.require]
    scenarios = installed if scenarios is None else scenarios
    require_known(config.document.require, [*installed, *scenarios], f"{config.path}: require")
    listed = (entry.scenario for entry in config.document.known)
    require_known(listed, [*installed, *scenarios], f"{config.path}: known.scenario")
    subjects = [Subject(name, config) for name in config.subjects]
    for scenario_id, _, operation in (name.partition(":") for name in only):
        require_known([scenario_id], scenarios, "--only")
        if operation and operation not in config.subjects:
            hint = nearest(operation, config.subjects)
            raise ConfigError(f"--only: no operation, grant or settlement is called `{operation}`; {hint}")
    wanted = set(only)
    return [
        (scenario, subject)
        for scenario in scenarios
        for subject in subjects
        if scenario.concerns(subject) and (not wanted or {scenario.id, f"{scenario.id}:{subject.name}"} & wanted)
    ]


def run(
    config: Config | str | os.PathLike[str] = "indoubt.toml",
    *,
    only: Collection[str] = (),
    scenarios: Sequence[Scenario] | None = None,
    isolate: bool = False,
    strict: bool = False,
    worker: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Run:
    """Runs the installed scenarios, or `scenarios`. Raises ConfigError before any process starts.

    An interrupt is raised as `RunInterrupted`, a KeyboardInterrupt whose `outcome` is the run as far as it got.
    """
    loaded = config if isinstance(config, Config) else load_config(config)
    selection = select(loaded, only, scenarios)
    if not selection:
        raise ConfigError(f"{loaded.path}: no chosen scenario applies to it; `indoubt list` shows what each needs")

    with_toxiproxy = any(
        TOXIPROXY in needs and not unmet(needs, subject)
        for scenario, subject in selection
        for needs in (scenario.needs + experiment.needs for experiment in scenario.experiments)
    )

    @asynccontextmanager
    async def runner() -> AsyncIterator[Runner]:
        async with open_rig(loaded, worker, progress, with_toxiproxy=with_toxiproxy) as rig:
            yield Runner(rig, selection, isolate)

    finished, interrupted = carry_out(runner())
    finished.required = sorted({scenario.id for scenario, _ in selection}) if strict else loaded.document.require
    # The command line knows only the installed scenarios.
    installed = installed_scenarios()
    unknown = {scenario.id for scenario, _ in selection if scenario not in installed}
    finished.results = [replace(one, repeat="") if one.scenario in unknown else one for one in finished.results]
    return returned(finished, finished, interrupted)
