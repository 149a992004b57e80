"""The search: rounds of schedules until one fails or the budget is spent, then confirming and shrinking."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from indoubt.errors import Inconclusive, Unanswerable
from indoubt.exploring.rounds import Rounds
from indoubt.exploring.schedule import Schedule
from indoubt.exploring.shrinking import size, smaller
from indoubt.judge.results import Finding, Run
from indoubt.judge.trials import Trial
from indoubt.runner.rig import Rig
from indoubt.scenario import Subject
lazy from indoubt.exploring.generating import draw  # only a search pays for importing Hypothesis

# Sizes do not depend on the time, so that a seed gives the same rounds on any machine.
_FIRST_ROUND, _FULL_ROUND, _SMALL_ROUND = 96, 360, 16
_LONG_QUIET = 1.0  # from here on a round is mostly waiting, and a small one is no sooner over
_MOST_SUSPECTS = 3  # of one round, each of which costs a service to itself


@dataclass
class Failure:
    schedule: Schedule
    finding: Finding
    reproduced: bool = False  # with a service to itself
    shrunk: bool = False  # no choice among its steps was left untried for want of time
    is_proven: bool = False  # by the ledger alone, whether or not its schedule shows it again


@dataclass
class Tally:
    tried: Counter[str] = field(default_factory=Counter)  # by operation
    judged: Counter[str] = field(default_factory=Counter)
    missed: int = 0  # a fault did not land
    doubts: Counter[str] = field(default_factory=Counter)  # why the others were not judged
    rounds: int = 0


@dataclass
class Exploration:
    run: Run  # for the reports
    seed: int
    tried: int
    judged: int
    failure: Failure | None = None
    saved: Path | None = None
    scenario: str = ""  # the failure, as Python to paste


class Search:
    def __init__(self, rig: Rig, subjects: Mapping[str, Subject], seed: int, deadline: float, most: int | None) -> None:
        self.rounds = Rounds(rig, subjects)
        self.tally = Tally()
        self.failure: Failure | None = None
        self.unreproduced: list[Failure] = []
        self.unconfirmed: Failure | None = None  # the search ended first
        self.interrupted = False
        self._rig, self._subjects, self._seed, self._deadline, self._most = rig, subjects, seed, deadline, most
        self._size = _FIRST_ROUND if (rig.config.service.quiet or _LONG_QUIET) < _LONG_QUIET else _FULL_ROUND
        self._seen: set[Schedule] = set()
        commands = any(subject.operation.submit.run for subject in subjects.values())
        self._largest = _SMALL_ROUND if commands else _FULL_ROUND

    @property
    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    async def run(self) -> None:
        """After the control run. At least one round is played, however small the budget."""
        for number in itertools.count():
            if not (schedules := self._draw(number)):
                return
            for company in self._companies(schedules):
                self._rig.progress(f"round {self.tally.rounds + 1}: {len(company)} schedules")
                trials = await self.rounds.play(company, self._deadline)
                self._count(trials)
                await self._confirm(trials)
                if self.failure or not self._has_time:
                    return
            self._size = _FULL_ROUND

    def interrupt(self) -> None:
        """Of the round under way, only what the ledger proves is kept."""
        self.interrupted = True
        proven = {one: trial for one, trial in self.rounds.trials().items() if trial.irrefutable}
        if proven and not self.failure:
            self.unconfirmed = _likeliest_first(proven)[0]

    def _draw(self, number: int) -> list[Schedule]:
        total = min(self._size, self._largest, self._most - len(self._seen) if self._most else _FULL_ROUND)
        controls = self._rig.history.controls
        share = -(-total // len(self._subjects))
        by_operation = [
            draw(subject, controls[name], share, f"{self._seed} {number} {name}", disturbing=number % 2 == 1)
            for name, subject in self._subjects.items()
            if share
        ]
        in_turn = (one for row in itertools.zip_longest(*by_operation) for one in row if one and one not in self._seen)
        schedules = list(in_turn)[: max(total, len(self._subjects))]
        self._seen.update(schedules)
        return schedules

    def _companies(self, schedules: Sequence[Schedule]) -> Iterator[list[Schedule]]:
        """Those that can share a service."""
        groups: dict[object, list[Schedule]] = {}
        for one in schedules:
            is_tied = self._rig.history.controls[one.operation].tied
            groups.setdefault(self.rounds.needs_short_window(one) if is_tied else one, []).append(one)
        for group in groups.values():
            while group:
                company, group = group[: self._largest], group[self._largest :]
                yield company

    def _count(self, trials: Mapping[Schedule, Trial]) -> None:
        tally = self.tally
        tally.rounds += 1
        disturbed = 0
        for schedule, trial in trials.items():
            tally.tried[schedule.operation] += 1
            if trial.findings or not trial.stop:
                tally.judged[schedule.operation] += 1
            elif isinstance(trial.stop, Unanswerable):
                tally.missed += 1
            else:
                disturbed += isinstance(trial.stop, Inconclusive)
                tally.doubts[str(trial.stop)] += 1
        if disturbed > len(trials) / 2:  # a circuit breaker, say
            self._largest = max(1, len(trials) // 16)
        elif self.rounds.was_crowded:
            self._largest = max(min(_SMALL_ROUND, self._largest), self._largest // 2)

    async def _confirm(self, trials: Mapping[Schedule, Trial]) -> None:
        suspects = _likeliest_first(trials)
        proven = next((one for one in suspects if one.is_proven), None)
        if proven and proven in suspects[_MOST_SUSPECTS:]:
            suspects.remove(proven)
            suspects.insert(_MOST_SUSPECTS - 1, proven)
        for suspect in suspects[:_MOST_SUSPECTS]:
            if not suspect.reproduced:
                self.unconfirmed = proven if proven and proven not in self.unreproduced else suspect
                if not self._has_time:
                    return
                alone = await self._alone(suspect.schedule)
                self.unconfirmed = None
                if not alone.findings:
                    self.unreproduced.append(suspect)
                    self._discount(suspect, str(alone.stop or ""))
                    continue
                suspect = Failure(suspect.schedule, _worst(alone), reproduced=True)
            self.failure = suspect
            await self._shrink(suspect)
            return
        for suspect in suspects[_MOST_SUSPECTS:]:
            self._discount(suspect, "It failed in a shared round, like others that then passed alone.")
            self._largest = max(1, len(trials) // 16)

    def _discount(self, suspect: Failure, doubt: str) -> None:
        if doubt:
            self.tally.judged[suspect.schedule.operation] -= 1
            self.tally.doubts[doubt] += 1

    async def _alone(self, schedule: Schedule) -> Trial:
        self._rig.progress(f"confirming alone: {schedule}")
        return (await self.rounds.play([schedule]))[schedule]

    async def _shrink(self, failure: Failure) -> None:
        """The candidates share rounds. The smallest that fails there in the same way must do so alone too."""
        kind, candidates = failure.finding.kind, smaller(failure.schedule)
        cleared: set[Schedule] = set()
        failing: set[Schedule] = set()
        for company in self._companies(candidates):
            if not self._has_time:
                break
            if any(size(one) <= size(company[0]) for one in failing):
                continue
            self._rig.progress(f"shrinking: {len(company)} smaller schedules")
            for one, trial in (await self.rounds.play(company, self._deadline)).items():
                if any(finding.kind == kind for finding in trial.findings):
                    failing.add(one)
                elif not trial.stop or len(company) == 1 or not _depends_on_room(one, trial):
                    cleared.add(one)
        # What the crowd left open is tried alone as well, unless something as small has failed.
        for one in sorted(candidates, key=lambda one: (size(one), one not in failing)):
            if one in cleared:
                continue
            if not self._has_time:
                return
            if found := next((found for found in (await self._alone(one)).findings if found.kind == kind), None):
                self.failure = failure = Failure(one, found, reproduced=True)
                break
        failure.shrunk = True


def _likeliest_first(trials: Mapping[Schedule, Trial]) -> list[Failure]:
    """One schedule's kill strikes its neighbours too. The cause is likelier in a step that seldom passes."""
    failed = {one: trial for one, trial in trials.items() if trial.findings}
    uses = Counter(do for one in trials for do in {step.do for step in one.steps})
    failures = Counter(do for one in failed for do in {step.do for step in one.steps})

    def rank(one: Schedule) -> tuple[object, ...]:
        return (
            -max(failures[step.do] / (uses[step.do] + 2) for step in one.steps),
            not failed[one].irrefutable,
            size(one),
        )

    ranked = ((one, failed[one]) for one in sorted(failed, key=rank))
    return [
        Failure(one, _worst(trial), trial.story.began.alone, is_proven=bool(trial.irrefutable)) for one, trial in ranked
    ]


def _worst(trial: Trial) -> Finding:
    return (trial.irrefutable or trial.findings)[0]


def _depends_on_room(schedule: Schedule, trial: Trial) -> bool:
    """A recovery that makes one call at a time is caught for only one schedule of a round."""
    return not isinstance(trial.stop, Unanswerable) or any(step.do == "send_and_kill_twice" for step in schedule.steps)
