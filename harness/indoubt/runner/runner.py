"""A run: the control, one shared round, rounds of one for whatever needs them, and the results."""

import contextlib
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from indoubt.errors import Inconclusive, Moot, Skip
from indoubt.history.events import Acted, Ended
from indoubt.history.log import only
from indoubt.judge.known import excuse
from indoubt.judge.notes import notes_on
from indoubt.judge.results import UNFINISHED, Result, Run
from indoubt.judge.story import Story
from indoubt.judge.trials import Trial, conclude, judge, next_to_confirm, our_bug
from indoubt.runner.action import Action
from indoubt.runner.actor import Actor
from indoubt.runner.control import Control
from indoubt.runner.holds import Crowded
from indoubt.runner.resource_control import control_resource
from indoubt.runner.rig import Rig
from indoubt.runner.round import Need, Round
from indoubt.runner.stage import Stage, fresh_stage
from indoubt.scenario import COMMITS, Experiment, Phase, Scenario, Subject, unmet
from indoubt.steps.caller import require_success
from indoubt.vocabulary import Verdict
from indoubt.wording import plural


@dataclass(frozen=True)
class Plan:
    """One case of one experiment on one operation."""

    scenario: str
    subject: str
    experiment: Experiment
    case: str


class _Unclear(Exception):
    """The quick control run could not tell whose some effects were."""


class Runner:
    def __init__(self, rig: Rig, selection: Sequence[tuple[Scenario, Subject]], isolate: bool) -> None:
        self._rig = rig
        self._selection = selection
        self._subjects = {subject.name: subject for _, subject in selection}
        self._isolate = isolate
        self._plans: dict[int, Plan] = {}  # by action
        self._actions: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._begun: set[Plan] = set()
        self._unstarted: dict[tuple[str, str], Inconclusive] = {}
        self._control_passed = False
        self._interrupted = False

    async def run(self) -> Run:
        stopped = None
        try:
            try:
                await self._first_round(careful=False)
            except _Unclear:
                self._actions.clear()
                self._begun.clear()
                await self._first_round(careful=True)
        except Inconclusive as error:
            stopped = error
        if not stopped:
            with contextlib.suppress(Inconclusive):  # what is left runs alone, and says why the service did not start
                while phases := self._phases_left():
                    async with fresh_stage(self._rig, short_window=phases[0].short_window) as stage:
                        await self._play_phases(stage)
            for plan in self._take(self._new_plans()):
                await self._round_of_one(plan, "running alone")
            for key in list(self._actions):
                known = self._rig.config.known(key[1]).get(key[0], {})
                while key not in self._unstarted and (suspect := next_to_confirm(self._trials(*key), known)):
                    await self._round_of_one(self._plans[suspect.story.action], "confirming alone")
        return self._report(stopped)

    def so_far(self) -> Run:
        self._interrupted = True
        return self._report(None)

    async def _first_round(self, careful: bool) -> None:
        """Raises Inconclusive if the service does not start or a control action does not work."""
        self._rig.progress("starting the service for the control run")
        async with fresh_stage(self._rig) as stage:
            await _try_recover(stage)
            for subject in self._subjects.values():
                if subject.kind != "operations":
                    await control_resource(stage, subject)
            controls = [Control(stage, one, careful) for one in self._subjects.values() if one.kind == "operations"]
            for control in controls:
                await control.run()
                if not careful and not stage.history.controls[control.subject.name].tied:
                    raise _Unclear
            round_ = Round(stage)
            self._share(round_)
            if not careful:
                # The control's own quiet period is shared with the experiments that need no kill.
                round_.join(self._finish_control(round_, controls))
            else:
                for control in controls:
                    control.subject.prepare_lingers = control.prepare_lingers
                self._control_passed = True
            if await _plays_through(round_):
                await self._play_phases(stage)

    def _phases_left(self) -> list[Phase]:
        phases = dict.fromkeys(plan.experiment.phase for plan in self._sharable())
        return sorted(filter(None, phases), key=lambda phase: (phase.short_window, phase.spoils))

    async def _play_phases(self, stage: Stage) -> None:
        """As many as this service is fit for."""
        for phase in (phase for phase in self._phases_left() if phase.short_window == stage.short_window):
            plans = [plan for plan in self._sharable() if plan.experiment.phase == phase]
            for company in [[plan] for plan in plans] if phase.one_by_one else [plans]:
                self._rig.progress(f"running {plural(len(company), 'experiment')}: {phase.name}")
                stage.begin_phase()
                round_ = Round(stage)
                for plan in self._take(company):
                    round_.join(self._perform(round_, plan, alone=False))
                if not await _plays_through(round_):
                    return
            if phase.spoils:
                return

    async def _finish_control(self, round_: Round, controls: list[Control]) -> None:
        history = self._rig.history
        try:
            await round_.park(Need.QUIET)
        except Inconclusive:
            raise _Unclear from None
        excused = {summary for control in controls for summary in control.prepare_summaries}
        first_action = next(event.seq for event in history.events if event.action and event.round == history.round)
        unowned = only(Acted, history.of_no_action(history.round))
        if any(effect.seq > first_action and effect.summary not in excused for effect in unowned):
            raise _Unclear
        for control in controls:
            if control.prepare_lingers:
                raise _Unclear
            control.conclude()
        self._control_passed = True
        self._share(round_)

    def _share(self, round_: Round) -> None:
        if plans := self._take(plan for plan in self._sharable() if not plan.experiment.phase):
            self._rig.progress(f"running {plural(len(plans), 'experiment')} in a shared round")
        for plan in plans:
            round_.join(self._perform(round_, plan, alone=False))

    def _new_plans(self) -> Iterator[Plan]:
        return (plan for pair in self._selection for plan in _plans_of(*pair) if plan not in self._begun)

    def _sharable(self) -> Iterator[Plan]:
        for plan in () if self._isolate else self._new_plans():
            if self._rig.history.controls[plan.subject].tied and not plan.experiment.alone:
                yield plan

    def _take(self, plans: Iterable[Plan]) -> list[Plan]:
        self._begun.update(taken := list(dict.fromkeys(plans)))
        return taken

    async def _round_of_one(self, plan: Plan, why: str) -> None:
        self._rig.progress(f"{why}: {plan.scenario} on {plan.subject}, {plan.experiment.name} {plan.case}".strip())
        needs = next(scenario.needs for scenario, _ in self._selection if scenario.id == plan.scenario)
        with_commits = COMMITS in needs + plan.experiment.needs
        short_window = bool(plan.experiment.phase and plan.experiment.phase.short_window)
        try:
            async with fresh_stage(self._rig, with_commits=with_commits, short_window=short_window) as stage:
                round_ = Round(stage)
                round_.join(self._perform(round_, plan, alone=True))
                await round_.play()
        except Inconclusive as error:
            self._unstarted[plan.scenario, plan.subject] = error

    async def _perform(self, round_: Round, plan: Plan, alone: bool) -> None:
        stage, subject = round_.stage, self._subjects[plan.subject]
        ended = Ended(how="abandoned")
        while ended.how == "abandoned":
            actor = Actor(stage, subject, plan.scenario, plan.experiment.name, plan.case, alone)
            actor.in_phase = bool(plan.experiment.phase)
            self._plans[actor.number] = plan
            self._actions[plan.scenario, plan.subject].append(actor.number)
            if not stage.history.controls[subject.name].tied:
                stage.board.sole = actor.number
            action = Action(actor, round_)
            try:
                await action.reconnect()
                await actor.prepare()
                if subject.prepare_lingers:
                    await action.quiet()
                await actor.read_baseline()
                await plan.experiment.script(action, plan.case)
                await action.close()
                ended = Ended(how="whole")
            except Exception as error:
                ended = _ending(error)
            finally:
                action.lift_faults()
            ended.action = actor.number
            stage.history.record(ended)

    def _trials(self, scenario: str, subject: str) -> list[Trial]:
        actions = self._actions[scenario, subject]
        trials = [judge(Story(self._rig.history, action), self._plans[action].experiment.check) for action in actions]
        return [_ledger_only(trial) if self._is_cut_short(trial) else trial for trial in trials]

    def _is_cut_short(self, trial: Trial) -> bool:
        """Even if its own steps are over: the rest of its round could still have brought out a duplicate."""
        return self._interrupted and trial.story.began.round == self._rig.history.round

    def _is_finished(self, scenario: Scenario, subject: Subject, trials: Sequence[Trial]) -> bool:
        played = {self._plans[trial.story.action] for trial in trials}
        known = self._rig.config.known(subject.name).get(scenario.id, {})
        is_open = any(map(self._is_cut_short, trials)) or next_to_confirm(trials, known)
        return not is_open and played.issuperset(_plans_of(scenario, subject))

    def _report(self, stopped: Inconclusive | None) -> Run:
        rig = self._rig
        presentable = rig.history.presentable
        results = excuse(
            [self._result(scenario, subject, stopped) for scenario, subject in self._selection], rig.config
        )
        return Run(
            config=str(rig.config.path),
            results=results,
            history=rig.history,
            service_starts=rig.service_starts,
            seconds=rig.history.now(),
            notes=[*(note for result in results for note in result.stale), *notes_on(rig.history, rig.config, results)],
            stopped=presentable(stopped.reason) if stopped else "",
            stopped_detail=rig.history.presentable_lines(stopped.detail) if stopped else "",
        )

    def _result(self, scenario: Scenario, subject: Subject, stopped: Inconclusive | None) -> Result:
        only_this = scenario.id + f":{subject.name}" * (len(self._rig.config.subjects) > 1)
        repeat = shlex.join(["indoubt", "run", str(self._rig.config.path), "--only", only_this])
        bare = Result(scenario.id, subject.name, Verdict.INCONCLUSIVE, repeat=repeat)
        if lacking := unmet(scenario.needs, subject):
            return replace(bare, verdict=Verdict.SKIPPED, reason=f"It needs {lacking}.")
        if stopped:
            return replace(bare, reason="The run stopped before any fault.")
        if self._interrupted and not self._control_passed:
            return bare.unfinished()
        trials = self._trials(scenario.id, subject.name)
        result = conclude(scenario.id, subject.name, trials, repeat)
        error = self._unstarted.get((scenario.id, subject.name))
        if error and result.verdict is not Verdict.FAIL:
            presentable = self._rig.history.presentable
            return replace(bare, reason=presentable(error.reason), detail=presentable(error.detail))
        if self._interrupted and not self._is_finished(scenario, subject, trials):
            result = result.unfinished()
        left_out = [
            f"Not tried: {experiment.name}, which needs {lacking}."
            for experiment in scenario.experiments
            if (lacking := unmet(experiment.needs, subject))
        ]
        return replace(result, notes=(*result.notes, *left_out))


def _plans_of(scenario: Scenario, subject: Subject) -> Iterator[Plan]:
    for experiment in (one for one in scenario.experiments if not unmet(scenario.needs + one.needs, subject)):
        yield from (Plan(scenario.id, subject.name, experiment, str(case)) for case in experiment.cases(subject))


def _ledger_only(trial: Trial) -> Trial:
    return Trial(trial.story, trial.irrefutable, stop=Inconclusive(UNFINISHED), abandoned=trial.abandoned)


async def _plays_through(round_: Round) -> bool:
    """If not, every experiment has met the trouble, and is run again alone."""
    with contextlib.suppress(Inconclusive):
        await round_.play()
        return not round_.broken
    return False


async def _try_recover(stage: Stage) -> None:
    """Its replies are not judged under faults, so it must be seen to work once."""
    if stage.spec.recover and (response := await stage.recover()):
        step = stage.spec.recover
        require_success("service.recover", step, " ".join(step.run or step.http or ()), response)


def _ending(error: Exception) -> Ended:
    if isinstance(error, Crowded):
        return Ended(how="abandoned")
    if isinstance(error, Skip):
        return Ended(how="moot" if isinstance(error, Moot) else "skipped", reason=str(error))
    stop = error if isinstance(error, Inconclusive) else our_bug(error)
    return Ended(how="inconclusive", reason=stop.reason, detail=stop.detail)
