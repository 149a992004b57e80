"""The runner, given its experiments a round at a time."""

import contextlib
import math
from collections.abc import Mapping, Sequence

from indoubt.errors import Inconclusive
from indoubt.exploring.checks import schedule_checks
from indoubt.exploring.means import phase_for
from indoubt.exploring.player import play
from indoubt.exploring.schedule import Schedule
from indoubt.judge.story import Story
from indoubt.judge.trials import Trial, judge
from indoubt.runner.rig import Rig
from indoubt.runner.round import Round
from indoubt.runner.runner import Plan, Runner
from indoubt.runner.stage import fresh_stage
from indoubt.scenario import Experiment, Scenario, Subject

EXPLORE = "explore"


def as_experiment(schedule: Schedule, subject: Subject, *, alone: bool) -> Experiment:
    return Experiment(
        name=str(schedule),
        script=lambda action, _: play(schedule, action),
        check=schedule_checks,
        cases=lambda _: [""],
        needs=(),
        alone=alone,
        phase=phase_for(subject, expires=schedule.expires),
    )


class Rounds(Runner):
    """`run` is the control run, since the scenario has no experiment of its own."""

    def __init__(self, rig: Rig, subjects: Mapping[str, Subject]) -> None:
        scenario = Scenario(EXPLORE, "No schedule of faults leads to a duplicate or a false answer.")
        super().__init__(rig, [(scenario, subject) for subject in subjects.values()], isolate=False)
        self.was_crowded = False
        self._playing: dict[Plan, Schedule] = {}

    def needs_short_window(self, schedule: Schedule) -> bool:
        return phase_for(self._subjects[schedule.operation], expires=schedule.expires).short_window

    async def play(self, schedules: Sequence[Schedule], deadline: float = math.inf) -> dict[Schedule, Trial]:
        """On one fresh service, so all must agree on `needs_short_window`. Raises Inconclusive if it does not start."""
        alone = len(schedules) == 1
        self._playing = {
            Plan(EXPLORE, one.operation, as_experiment(one, self._subjects[one.operation], alone=alone), ""): one
            for one in schedules
        }
        self._plans.clear()
        async with fresh_stage(self._rig, short_window=self.needs_short_window(schedules[0])) as stage:
            round_ = Round(stage, deadline)
            for plan in self._playing:
                round_.join(self._perform(round_, plan, alone))
            with contextlib.suppress(Inconclusive):  # each schedule has been told, and is inconclusive
                await round_.play()
        self.was_crowded = round_.crowded
        trials, self._playing = self.trials(), {}
        return {one: trials[one] for one in schedules}

    def trials(self) -> dict[Schedule, Trial]:
        """Of the round that is being played."""
        last_tries = {self._playing[plan]: action for action, plan in self._plans.items() if plan in self._playing}
        return {one: judge(Story(self._rig.history, action), schedule_checks) for one, action in last_tries.items()}
