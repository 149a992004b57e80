"""What the page says of a run, ready for the template."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from markupsafe import Markup, escape

from indoubt.catalogue import installed_scenarios
from indoubt.errors import ConfigError
from indoubt.history.events import Acted, Began, Ended, Event, Logged, Replied
from indoubt.history.log import only
from indoubt.judge.results import Finding, Result, Run
from indoubt.report.html.diagram import draw, draw_twins
from indoubt.report.html.folding import folded
from indoubt.report.html.moments import Moment, events_of, moments_of
from indoubt.report.narration import Line, cast_of, evidence, experiment_of
from indoubt.vocabulary import COMMAND_CHECKS, FIVE_CHECKS, World
from indoubt.wording import plural, printable

_TWINS: dict[str, str] = dict(zip(World, reversed(World), strict=True))
_WHOLE_EXHIBITS = 25  # later ones start closed, and link to a log that is already on the page


@dataclass
class Figure:
    """One action, as a diagram and its part of the ledger."""

    began: Began
    name: str
    moments: list[Moment]
    effects: list[Acted]
    tally: str
    svg: Markup = field(default_factory=Markup)


@dataclass
class Exhibit:
    """The action that a finding or a doubt is about, beside its twin if it has one."""

    anchor: str
    is_open: bool
    subject: Figure
    figures: list[Figure]
    proof: list[Line]
    logs: list[tuple[str, Markup]]
    logs_at: str  # the anchor of the exhibit that holds them


class Page:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._history = history = run.history
        self.cast = cast_of(history)
        self._exhibits = 0
        self._logs_at: dict[int, str] = {}
        self._ends = {ended.action: ended for ended in only(Ended, history.events)}
        self._actions = {began.action: began for began in only(Began, history.events)}
        # A rerun replaces an earlier try of the same experiment and case.
        self._tries: defaultdict[tuple[str, str], dict[tuple[str, str], int]] = defaultdict(dict)
        for action, began in self._actions.items():
            if action is not None and self._how(action) != "abandoned":
                self._tries[began.scenario, began.operation][began.experiment, began.case] = action

        self.results = [(f"result-{number}", result) for number, result in enumerate(run.results, 1)]
        self.checks: dict[str, list[tuple[str, Result]]] = (
            {} if history.is_of_command else {check: [] for check in FIVE_CHECKS}
        )
        for anchor, result in self.results:
            self.checks.setdefault(result.scenario, []).append((anchor, result))
        self.summaries = dict(COMMAND_CHECKS)
        with suppress(ConfigError):  # a broken scenario pack must not keep a saved run from being read
            self.summaries |= {scenario.id: scenario.summary for scenario in installed_scenarios()}

    def of_finding(self, finding: Finding) -> Exhibit:
        return self._exhibit(finding.action, finding.evidence, evidence(finding, self._history))

    def of_doubt(self, result: Result) -> Exhibit | None:
        """The experiment that stopped short, if that is why the result is inconclusive."""
        actions = self._tries[result.scenario, result.subject].values()
        return next((self._exhibit(action) for action in actions if self._how(action) == "inconclusive"), None)

    def of_stop(self) -> Exhibit | None:
        """The control action that last reached its `submit`."""
        submits = (reply for reply in only(Replied, reversed(self._history.events)) if reply.step == "submit")
        return next((self._exhibit(reply.action) for reply in submits if reply.action is not None), None)

    def experiments(self, result: Result) -> Iterator[tuple[str, str]]:
        """Each one's name, and how it ended."""
        for action in self._tries[result.scenario, result.subject].values():
            reason = self._ends[action].reason if action in self._ends else ""
            yield experiment_of(action, self._history), reason or self._tally(self._history.of_action(action))

    def last_logs(self) -> list[tuple[str, Markup]]:
        return self._logs(self._history.events[-1].round) if self._history.events else []

    def _how(self, action: int) -> str:
        return self._ends[action].how if action in self._ends else ""

    def _exhibit(self, action: int, cited: Collection[int] = (), proof: list[Line] | None = None) -> Exhibit:
        subject = self._figure(action, cited)
        began = subject.began
        twin = self._tries[began.scenario, began.operation].get((began.experiment, _TWINS.get(began.case, "")))
        if began.case not in _TWINS or twin is None:
            figures = [subject]
            subject.svg = draw(subject.moments, subject.name, self.cast)
        else:
            left, right = figures = [subject, self._figure(twin)]
            left.svg, right.svg = draw_twins(left.moments, right.moments, (left.name, right.name), self.cast)

        self._exhibits += 1
        anchor, is_whole = f"exhibit-{self._exhibits}", self._exhibits <= _WHOLE_EXHIBITS
        first = self._logs_at.setdefault(began.round, anchor)
        logs_at = anchor if is_whole else first
        logs = self._logs(began.round, str(began.values.get("id", ""))) if logs_at == anchor else []
        return Exhibit(anchor, is_whole, subject, figures, proof or [], logs, logs_at)

    def _figure(self, action: int, cited: Collection[int] = ()) -> Figure:
        began = self._actions[action]
        events = events_of(action, self._history, cited, alone=began.alone)
        moments = folded(moments_of(events, cited))
        name = experiment_of(action, self._history) or "the control run"
        return Figure(began, name, moments, list(only(Acted, events)), self._tally(events))

    def _logs(self, round_: int, marked: str = "") -> list[tuple[str, Markup]]:
        """Each process's log, with the action's {id} marked among the lines of others."""
        logs = []
        for log in only(Logged, self._history.of_no_action(round_)):
            text = printable("\n".join(log.lines))
            shown = Markup("<mark>{}</mark>").format(marked).join(text.split(marked)) if marked else escape(text)
            logs.append((log.process, shown))
        return logs

    def _tally(self, events: list[Event]) -> str:
        """What the ledger holds in the end, beside what the service says."""
        kinds = Counter(effect.kind for effect in only(Acted, events) if not effect.preparing)
        held = ", ".join(plural(count, kind) for kind, count in kinds.items()) or "nothing"
        last = next((reply for reply in only(Replied, reversed(events)) if reply.answer.understood), None)
        return f"The ledger holds {held}." + (f" The {self.cast.service} last said `{last.answer}`." if last else "")
