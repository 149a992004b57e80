"""Exploring and replaying from Python."""

import hashlib
import math
import os
import random
import shlex
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from indoubt.api import run
from indoubt.config.config import Config
from indoubt.config.load import load_config
from indoubt.errors import ConfigError, Inconclusive, nearest
from indoubt.exploring import replay_file
from indoubt.exploring.checks import installed_checks
from indoubt.exploring.means import NEEDS
from indoubt.exploring.pasting import as_python
from indoubt.exploring.reporting import notes_of, result_of, standing_failure
from indoubt.exploring.rounds import as_experiment
from indoubt.exploring.search import Exploration, Failure, Search
from indoubt.interruption import carry_out, returned
from indoubt.judge.notes import notes_on
from indoubt.judge.results import Run
from indoubt.runner.rig import Rig, open_rig
from indoubt.scenario import Scenario, Subject, unmet
from indoubt.vocabulary import Verdict

REPLAY = "replay"
_SEEDS = 1_000_000

PathLike = str | os.PathLike[str]


def explore(
    config: Config | PathLike = "indoubt.toml",
    *,
    budget: float = 60.0,
    seed: int | None = None,
    schedules: int | None = None,
    save: PathLike | None = None,
    worker: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Exploration:
    """Searches for `budget` seconds, or through so many `schedules`. Raises ConfigError before any process starts."""
    deadline = time.monotonic() + budget
    if not 0 < budget < math.inf:
        raise ConfigError("--budget: it must be longer than zero")
    if schedules is not None and schedules < 1:
        raise ConfigError("--schedules: it must be at least 1")
    loaded = config if isinstance(config, Config) else load_config(config)
    if not loaded.operations:
        raise ConfigError(f"{loaded.path}: there is nothing to explore, since it has no [operations]")
    if save:
        _require_savable(Path(save))
    installed_checks()
    chosen = random.randrange(_SEEDS) if seed is None else seed
    again = ["indoubt", "explore", str(loaded.path), f"--seed={chosen}", f"--budget={budget:.10g}s"]
    again += [f"--schedules={schedules}"] * bool(schedules)

    @asynccontextmanager
    async def explorer() -> AsyncIterator[_Explorer]:
        async with open_rig(loaded, worker, progress, with_toxiproxy=False) as rig:
            subjects = {name: Subject(name, loaded) for name in loaded.operations}
            search = Search(rig, subjects, chosen, deadline, schedules)
            yield _Explorer(rig, search, chosen, shlex.join(again), Path(save) if save else None)

    found, interrupted = carry_out(explorer())
    return returned(found, found.run, interrupted)


@dataclass
class _Explorer:
    rig: Rig
    search: Search
    seed: int
    again: str
    file: Path | None

    async def run(self) -> Exploration:
        control = await self.search.rounds.run()
        if control.stopped:
            results = [replace(one, repeat=self.again) for one in control.results]
            return Exploration(replace(control, results=results), self.seed, 0, 0)
        try:
            await self.search.run()
        except Inconclusive as error:
            return _conclude(self, error)
        return _conclude(self, None)

    def so_far(self) -> Exploration:
        self.search.interrupt()
        return _conclude(self, None)


def _conclude(explorer: _Explorer, trouble: Inconclusive | None) -> Exploration:
    rig, search, again = explorer.rig, explorer.search, explorer.again
    run = Run(str(rig.config.path), [], rig.history, rig.service_starts, rig.history.now())
    found = Exploration(
        run, explorer.seed, search.tally.tried.total(), search.tally.judged.total(), standing_failure(search)
    )
    notes = list(notes_of(search, again))
    if found.failure:
        schedule, kind = found.failure.schedule, found.failure.finding.kind
        found.scenario = as_python(
            schedule, rig.config.path, kind, short_window=search.rounds.needs_short_window(schedule)
        )
        try:
            found.saved = _save(found.failure, rig.config, explorer.file)
        except OSError as error:
            notes.append(f"The schedule could not be saved as {error.filename}: {error.strerror}.")
    results = [result_of(search, rig.history, name, again, found.saved) for name in rig.config.operations]
    if trouble:
        reason, detail = map(rig.history.presentable, (trouble.reason, trouble.detail))
        results = [
            one if one.findings else replace(one, verdict=Verdict.INCONCLUSIVE, reason=reason, detail=detail)
            for one in results
        ]
    notes += notes_on(rig.history, rig.config, results)
    run.results, run.notes = results, notes
    return found


def _require_savable(file: Path) -> None:
    """Before the search, so that a long one is not lost to a mistyped path."""
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if file.suffix != ".json":
        raise ConfigError(f"--save {file}: the name must end in .json")
    if file.is_dir() or not (folder.is_dir() and os.access(file if file.exists() else folder, os.W_OK)):
        raise ConfigError(f"--save {file}: not a file that can be written")


def _save(failure: Failure, config: Config, file: Path | None) -> Path:
    """By default under a name of the schedule's own, so that one find does not overwrite another."""
    digest = hashlib.sha256(f"{failure.schedule.operation} {failure.schedule}".encode()).hexdigest()[:8]
    file = file or config.path.with_name(f"indoubt-{failure.finding.kind}-{digest}.json")
    replay_file.write(file, replay_file.Saved(config.path, failure.schedule, failure.finding.kind))
    return file


def replay(
    file: PathLike,
    config: Config | PathLike | None = None,
    *,
    worker: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Run:
    """Runs a saved schedule alone, by default on the config that it names."""
    saved = replay_file.read(Path(file))
    if config is None and not saved.config.is_file():
        raise ConfigError(f"{file}: config: there is no file {saved.config}; name one with --config")
    loaded = config if isinstance(config, Config) else load_config(config or saved.config)
    name = saved.schedule.operation
    if name not in loaded.operations:
        raise ConfigError(f"{file}: operation: {loaded.path} has no `{name}`; {nearest(name, loaded.operations)}")
    subject = Subject(name, loaded)
    for number, step in enumerate(saved.schedule.steps, 1):
        if lacking := unmet(NEEDS.get(step.do, ()), subject):
            raise ConfigError(f"{file}: step {number}: `{step.do}` needs {lacking} in {loaded.path}")
    installed_checks()
    scenario = Scenario(REPLAY, "A saved schedule.", experiments=[as_experiment(saved.schedule, subject, alone=True)])
    finished = run(loaded, only=[f"{REPLAY}:{name}"], scenarios=[scenario], worker=worker, progress=progress)
    repeat = ["indoubt", "replay", str(file), *[f"--config={loaded.path}"] * bool(config)]
    [result] = finished.results = [replace(one, repeat=shlex.join(repeat)) for one in finished.results]
    if saved.found and not finished.stopped and saved.found not in (one.kind for one in result.findings):
        finished.notes.insert(0, f"The `{saved.found}` finding that this schedule was saved for did not reproduce.")
    return finished
