"""Running a config, or a command with none, from Python."""

import os
import shlex
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from indoubt.catalogue import installed_scenarios, require_known
from indoubt.command.chat import Chat
from indoubt.command.job import DEFAULT_TIMEOUT, Job
from indoubt.command.lanes import Lanes
from indoubt.command.runner import CommandRunner
from indoubt.config.config import Config
from indoubt.config.load import load_config
from indoubt.errors import ConfigError, nearest
from indoubt.interruption import RunInterrupted, carry_out
from indoubt.judge.results import Run
from indoubt.runner.rig import open_rig
from indoubt.runner.runner import Runner
from indoubt.scenario import TOXIPROXY, Scenario, Subject, unmet
from indoubt.vocabulary import COMMAND_CHECKS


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
    return _returned(finished, interrupted)


def run_command(
    command: str | Sequence[str | os.PathLike[str]],
    *,
    setup: str | Sequence[str] | None = None,
    allow_hosts: Sequence[str] = (),
    fake_hosts: Mapping[str, str] | None = None,
    chat: str | os.PathLike[str] | None = None,
    ignore_to: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    rerun_after: float = 0.0,
    cwd: str | os.PathLike[str] = ".",
    only: Collection[str] = (),
    isolate: bool = False,
    strict: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Run:
    """`indoubt run -- COMMAND`. A string is split as a shell would. `chat` is relative to `cwd`. Raises ConfigError."""
    for name, value in {"allow_hosts": allow_hosts, "ignore_to": ignore_to, "only": only}.items():
        if isinstance(value, str):
            raise ConfigError(f"{name}: expected a list; did you mean [{value!r}]?")
    for scenario in (name.partition(":")[0] for name in only):
        if scenario not in COMMAND_CHECKS:
            raise ConfigError(
                f"--only: a command has no check called `{scenario}`; {nearest(scenario, COMMAND_CHECKS)}"
            )
    try:
        arguments = shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
    except ValueError as error:
        raise ConfigError(f"cannot split the command into arguments: {str(error).lower()}") from None
    job = Job(
        arguments=arguments,
        setup=setup,
        allow_hosts=allow_hosts,
        fake_hosts=fake_hosts or {},
        chat=Path(chat) if chat else None,
        ignore_to=ignore_to,
        timeout=timeout,
        rerun_after=rerun_after,
        isolate=isolate,
        folder=Path(cwd).absolute(),
    )
    script = Chat.read(Path(cwd, chat)) if chat else Chat()

    @asynccontextmanager
    async def runner() -> AsyncIterator[CommandRunner]:
        async with AsyncExitStack() as stack:
            yield CommandRunner(Lanes(job, script, stack), only, progress)

    finished, interrupted = carry_out(runner())
    finished.required = list(COMMAND_CHECKS) if strict else []
    return _returned(finished, interrupted)


def _returned(finished: Run, interrupted: bool) -> Run:
    finished.interrupted = interrupted
    if interrupted:
        raise RunInterrupted(finished)
    return finished
