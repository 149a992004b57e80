"""A run with no config: the clean runs, each fault at each effect, and the results."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from indoubt.errors import ConfigError, Inconclusive, nearest
from indoubt.history.events import Controlled, Ended
from indoubt.judge.notes import notes_on
from indoubt.judge.results import UNFINISHED, Result, Run
from indoubt.judge.story import Story
from indoubt.judge.trials import Trial, conclude, judge, next_to_confirm
from indoubt.no_config import check
from indoubt.no_config.baseline import Baseline, Target
from indoubt.no_config.clean import clean_runs, inventory
from indoubt.no_config.experiments import KILL, LOSE_REPLY, kill, lose_reply, rerun
from indoubt.no_config.lanes import Lanes
from indoubt.no_config.session import Overran
from indoubt.runner.rig import Progress
from indoubt.vocabulary import COMMAND, COMMAND_CHECKS, FINDING_KINDS, Verdict, World
from indoubt.wording import plural

MOST_TARGETS = 500
_MOST_LANES = 8
_MOST_OVERRUNS = 2
_MOST_NAMED = 3

_FAULTS = {KILL: (kill, "killed at"), LOSE_REPLY: (lose_reply, "no reply to")}
_CANNOT_KNOW = "It needs `{id}` or `{data_dir}` in the command, or `--setup`."
_ONLY_RESENDS = (
    "With no `{id}`, `{data_dir}` or `--setup`, the command cannot know that it is a rerun. "
    "It was not run again, and only its resends inside one run were judged."
)
_THEY_MEET = "Two runs at once got in each other's way, so the experiments ran one at a time."


class Plan(NamedTuple):
    scenario: str
    target: Target
    world: World
    errs: bool = False  # the provider's 500 takes the reply's place: some SDKs resend only on a status


class CommandRunner:
    def __init__(self, lanes: Lanes, only: Collection[str], progress: Progress) -> None:
        self._lanes = lanes
        self._job = lanes.job
        self._history = lanes.history
        self._only = only
        self._progress = progress
        self._notes: list[str] = []
        self._plans: dict[int, Plan] = {}  # by action
        self._trials: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
        self._overruns = 0
        self._checks: dict[tuple[str, str], list[Target]] = {}
        self._underway: dict[int, Baseline] = {}  # by action
        self._interrupted = False

    async def run(self) -> Run:
        self._record_subject(COMMAND, [])
        try:
            await self._experiment()
        except Inconclusive as error:
            return self._report([], error)
        return self._report(self._results(), Inconclusive(""))

    def so_far(self) -> Run:
        self._interrupted = True
        for action, baseline in self._underway.items():
            story, plan = Story(self._history, action), self._plans[action]
            trial = Trial(story, list(check.duplicates(story, baseline)), stop=Inconclusive(UNFINISHED))
            self._trials[plan.scenario, plan.target.subject].append(trial)
        return self._report(self._results(), Inconclusive(""))

    def _results(self) -> list[Result]:
        return [self._result(scenario, subject, targets) for (scenario, subject), targets in self._checks.items()]

    def _report(self, results: list[Result], stopped: Inconclusive) -> Run:
        history = self._history
        # What the gate refused in a clean run is in the reason already.
        beside = () if stopped.reason else notes_on(history, self._job.config, results)
        return Run(
            config=self._job.command_line(history.secrets),
            results=results,
            history=history,
            seconds=history.now(),
            notes=list(dict.fromkeys([*self._notes, *beside])),
            stopped=history.presentable(stopped.reason),
            stopped_detail=history.presentable_lines(stopped.detail),
        )

    async def _experiment(self) -> None:
        job = self._job
        self._progress("running the command with no fault, to see what it does")
        may_overlap = job.has_own_state and not job.isolate
        clean = await clean_runs(self._lanes, may_overlap)
        baseline = Baseline(clean.stories, job.ignore_to)
        if baseline.is_empty:
            raise Inconclusive("`--ignore-to` leaves no effect to judge.")
        self._notes.append(f"A clean run makes {inventory(clean.stories[0])}.")
        self._notes += [_ONLY_RESENDS] * (not job.knows_a_rerun) + [_THEY_MEET] * (may_overlap > clean.side_by_side)

        chosen = self._checks = self._chosen(baseline.targets())
        plans = [
            plan
            for (scenario, _), targets in chosen.items()
            if scenario != KILL or job.knows_a_rerun
            for plan in _plans_of(scenario, targets)
        ]
        # More than the processors, since a command also waits: for the gate, and between its own retries.
        width = min(_MOST_LANES, 2 * (os.cpu_count() or 1)) if clean.side_by_side else 1
        waiting = self._announced(plans, width)

        async def lane() -> None:
            for plan in waiting:
                await self._try(plan, baseline, alone=width == 1)

        async with asyncio.TaskGroup() as group:
            for _ in range(width):
                group.create_task(lane())
        for trials in self._trials.values():
            while self._overruns < _MOST_OVERRUNS and (suspect := next_to_confirm(trials, FINDING_KINDS)):
                await self._try(self._plans[suspect.story.action], baseline, alone=True)

    def _chosen(self, targets: list[Target]) -> dict[tuple[str, str], list[Target]]:
        by_subject: defaultdict[str, list[Target]] = defaultdict(list)
        for target in targets:
            by_subject[target.subject].append(target)
        for subject in filter(None, (name.partition(":")[2] for name in self._only)):
            if subject not in by_subject:
                raise ConfigError(f"--only: a clean run makes no `{subject}`; {nearest(subject, by_subject)}")
        for subject, own in by_subject.items():
            self._record_subject(subject, [target.name for target in own])
        chosen = {
            (scenario, subject): own
            for scenario in COMMAND_CHECKS
            for subject, own in by_subject.items()
            if not self._only or {scenario, f"{scenario}:{subject}"} & set(self._only)
        }
        if (count := len({target for own in chosen.values() for target in own})) > MOST_TARGETS:
            raise Inconclusive(
                f"A clean run makes {count} calls that have an effect, and the limit is {MOST_TARGETS}. "
                "Give the command less data: each call takes up to five experiments."
            )
        return chosen

    def _announced(self, plans: list[Plan], width: int) -> Iterator[Plan]:
        for done, plan in enumerate(plans):
            if self._overruns >= _MOST_OVERRUNS:  # each further one could take the whole timeout too
                return
            if not done:
                self._progress(f"running {plural(len(plans), 'experiment')}, {width} at a time")
            elif done % 20 == 0:
                self._progress(f"{done} of {len(plans)} experiments begun")
            yield plan

    async def _try(self, plan: Plan, baseline: Baseline, alone: bool) -> None:
        scenario, target, world, errs = plan
        fault, words = (partial(lose_reply, errs=True), "a 500 for") if errs else _FAULTS[scenario]
        name = f"{words} {target.name}"
        async with self._lanes.session(scenario, target.subject, name, world, alone=alone) as session:
            self._plans[session.action], self._underway[session.action] = plan, baseline
            try:
                await session.set_up()
                await fault(session, target, world)
                if self._job.knows_a_rerun:
                    await rerun(session, baseline)
            except Inconclusive as error:
                self._overruns += isinstance(error, Overran)
                reason = f"{error.reason} (Experiment: {name}; {world}.)"
                session.ended = Ended(action=session.action, how="inconclusive", reason=reason, detail=error.detail)
        del self._underway[session.action]
        self._trials[scenario, target.subject].append(_judged(session.story, baseline))

    def _result(self, scenario: str, subject: str, targets: list[Target]) -> Result:
        repeat = self._job.command_line(self._history.secrets, f"{scenario}:{subject}")
        if scenario == KILL and not self._job.knows_a_rerun:
            return Result(scenario, subject, Verdict.SKIPPED, reason=_CANNOT_KNOW, repeat=repeat)
        # In the order of the plans, not of their ends, so that the same finding is shown every time.
        order = {plan: number for number, plan in enumerate(_plans_of(scenario, targets))}
        trials = sorted(self._trials[scenario, subject], key=lambda trial: order[self._plans[trial.story.action]])
        result = conclude(scenario, subject, trials, repeat)
        notes = [*self._spread(result, trials, targets), *result.notes]
        untried = len(order) - len({self._plans[trial.story.action] for trial in trials})
        stop = next((trial.stop for trial in trials if isinstance(trial.stop, Inconclusive)), None)
        is_open = any(trial.story.action in self._underway for trial in trials)
        if self._interrupted and (untried or is_open or next_to_confirm(trials, FINDING_KINDS)):
            return replace(result.unfinished(), notes=tuple(notes))
        if untried:
            notes.append(gave_up := f"{plural(untried, 'experiment')} did not run, since the command kept hanging.")
            stop = stop or Inconclusive(gave_up)
        if stop and self._overruns >= _MOST_OVERRUNS and result.verdict is not Verdict.FAIL:
            result = replace(result, verdict=Verdict.INCONCLUSIVE, reason=stop.reason, detail=stop.detail)
        return replace(result, notes=tuple(notes))

    def _spread(self, result: Result, trials: list[Trial], targets: list[Target]) -> Iterator[str]:
        """A result shows one finding of a kind. This says at which calls there were more."""
        for kind in (finding.kind for finding in result.findings if len(targets) > 1):
            failing = (trial for trial in trials if any(finding.kind == kind for finding in trial.findings))
            names = list(dict.fromkeys(self._plans[trial.story.action].target.name for trial in failing))
            listed = "; ".join(names[:_MOST_NAMED]) + "; ..." * (len(names) > _MOST_NAMED)
            where = f"each of the {len(targets)} calls" if len(names) == len(targets) else listed
            count = f"{len(names)} of the {len(targets)} calls: " * (len(names) < len(targets))
            yield f"`{kind}` after a fault at {count}{where}."

    def _record_subject(self, subject: str, summaries: list[str]) -> None:
        # It lists no `effects`, whose plain count could not tell a loss beside a duplicate: the baseline does that.
        self._history.record(
            Controlled(
                operation=subject,
                effects=[],
                summaries=summaries,
                carried=[],
                tied=True,
                latency=0.0,
                needs_recover=False,
                has_answers=False,
                quiet=None,
                table=COMMAND,
            )
        )


def _plans_of(scenario: str, targets: list[Target]) -> Iterator[Plan]:
    for target in targets:
        yield from (Plan(scenario, target, world) for world in World)
        if scenario == LOSE_REPLY and target.provider != "smtp":
            yield Plan(scenario, target, World.APPLIED, errs=True)


def _judged(story: Story, baseline: Baseline) -> Trial:
    trial = judge(story, partial(check.losses, baseline=baseline))
    trial.findings[:0] = check.duplicates(story, baseline)
    return trial
