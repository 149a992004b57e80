"""Judging one action, and making one result of a scenario's actions."""

import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from indoubt.errors import Inconclusive, Moot, Skip, Unanswerable
from indoubt.history.events import Asked, Called, Ended, Happened, Noted, Replied, Routed, Turn
from indoubt.history.log import only
from indoubt.judge.common import duplicates
from indoubt.judge.results import IRREFUTABLE, Finding, Result
from indoubt.judge.story import ONLOOKING, Story
from indoubt.vocabulary import Answer, Policy, Verdict

Check = Callable[[Story], Iterable[Finding | str]]  # a string is a note for the reader


@dataclass
class Trial:
    story: Story
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stop: Inconclusive | Skip | None = None
    abandoned: bool = False  # its hold did not land in a crowd, and another action took its place

    @property
    def irrefutable(self) -> list[Finding]:
        # On a machine that stalls, a call can time out with no fault, and `no-omissions` may then send it again.
        may_repeat = self.findings and self.story.control.effects and self.story.policy is Policy.NO_OMISSIONS
        return [] if may_repeat else [finding for finding in self.findings if finding.kind in IRREFUTABLE]

    @property
    def needs_confirming(self) -> bool:
        """A shared round can disturb a service, so a non-pass there is only a suspicion."""
        unsure = isinstance(self.stop, Inconclusive) and not isinstance(self.stop, Unanswerable)
        return not self.story.began.alone and (unsure or bool(self.findings))


def our_bug(error: BaseException) -> Inconclusive:
    reason = "indoubt or a scenario has a bug; this says nothing of the service."
    return Inconclusive(reason, "".join(traceback.format_exception(error, limit=-4)))


def judge(story: Story, check: Check) -> Trial:
    ended = next(only(Ended, story.events), Ended(how="inconclusive", reason="The experiment was cut short."))
    trial = Trial(story, abandoned=ended.how == "abandoned")
    trial.notes += [note.text for note in only(Noted, story.events)]
    try:
        trial.findings += duplicates(story)
        _require_judgeable(story, ended)
        for said in check(story):
            if isinstance(said, str):
                trial.notes.append(said)
            elif said.kind not in (finding.kind for finding in trial.findings):
                trial.findings.append(said)
        if not trial.findings and not story.began.alone and (repeat := _turned_away(story)):
            raise story.unreadable(repeat)
    except (Inconclusive, Skip) as stop:
        trial.stop = stop
    except Exception as error:
        trial.stop = our_bug(error)
    if trial.findings and not trial.irrefutable and (route := _unfaked_recovery(story)):
        reason = f"The service turned to {route}, which is not faked, so what followed may not be its fault."
        trial.findings, trial.stop = [], Inconclusive(reason, trial.findings[0].message)
    return trial


def _require_judgeable(story: Story, ended: Ended) -> None:
    if ended.how in ("skipped", "moot"):
        raise (Moot if ended.how == "moot" else Skip)(ended.reason)
    if ended.how != "whole":
        raise Inconclusive(ended.reason, ended.detail)
    if story.strays and not story.began.alone:
        raise Inconclusive("An effect could belong to any of several actions.")
    for reply in only(Replied, story.events):
        if not reply.delivered:
            raise Inconclusive(f"`{reply.step}` never reached the service: {reply.text}.")


def _turned_away(story: Story) -> Replied | None:
    """Its last repeat, if that claimed nothing: a breaker that others tripped may have kept it from doing harm."""
    replies = story.replies("submit", "retry")
    in_sequence = len(replies) > 1 and replies[-2].seq < replies[-1].asked
    if not in_sequence or replies[-1].answer is not Answer.SILENT:
        return None
    kill = story.turn(Turn.KILLED, story.history.events[replies[-1].asked])
    return None if kill and kill.seq < replies[-1].seq else replies[-1]


def _unfaked_recovery(story: Story) -> str | None:
    """A route that the fake lacks and that the service needed only after the fault."""
    first_called: dict[str, int] = {}
    for routed in only(Routed, chain(story.events, story.history.of_no_action(story.began.round))):
        if routed.unfaked and isinstance(call := story.history.events[routed.call], Called):
            first_called[call.route] = min(call.seq, first_called.get(call.route, call.seq))
    return next((route for route, seq in first_called.items() if story.onset and seq > story.onset.seq), None)


def _standing(trials: Sequence[Trial]) -> list[Trial]:
    """The last trial of each case, in the order first tried: one that ran alone replaces the shared one."""
    last: dict[tuple[str, str], Trial | None] = {}
    for trial in trials:
        case = trial.story.began.experiment, trial.story.case
        last[case] = last.get(case) if trial.abandoned else trial
    return list(filter(None, last.values()))


def next_to_confirm(trials: Sequence[Trial], known: Collection[str] = ()) -> Trial | None:
    """The trial to run again alone, until one non-pass is confirmed. A `known` kind must not hide a new one."""
    confirmed = _confirmed(trials).keys()
    if confirmed - set(known):
        return None
    standing = _standing(trials)
    suspects = [trial for trial in standing if trial.needs_confirming]
    failing = [trial for trial in suspects if {finding.kind for finding in trial.findings} - confirmed]
    if any(isinstance(trial.stop, Inconclusive) and not trial.needs_confirming for trial in standing):
        return next(iter(failing), None)
    return next(iter(failing or [trial for trial in suspects if not trial.findings]), None)


def _confirmed(trials: Sequence[Trial]) -> dict[str, Finding]:
    """The first finding of each kind that needs no more proof."""
    settled = (trial for trial in _standing(trials) if not trial.needs_confirming)
    findings: dict[str, Finding] = {}
    for finding in chain(*(trial.irrefutable for trial in trials), *(trial.findings for trial in settled)):
        findings.setdefault(finding.kind, finding)
    return findings


def conclude(scenario: str, subject: str, trials: Sequence[Trial], repeat: str) -> Result:
    standing = _standing(trials)
    settled = [trial for trial in standing if not trial.needs_confirming]
    findings = _confirmed(trials)
    unsure = [trial.stop for trial in settled if isinstance(trial.stop, Inconclusive) and not trial.findings]
    if not findings and len(settled) < len(standing):
        unsure.append(Inconclusive("It did not pass in a shared round, and was not run alone."))
    skips = [trial.stop for trial in standing if isinstance(trial.stop, Skip)]
    passed = [trial for trial in settled if not trial.stop and not trial.findings]
    binding = [skip for skip in skips if not (passed and isinstance(skip, Moot))]
    notes = [note for trial in standing for note in trial.notes]

    reason = detail = ""
    if unsure:
        verdict, reason, detail = Verdict.FAIL if findings else Verdict.INCONCLUSIVE, unsure[0].reason, unsure[0].detail
    elif findings:
        verdict = Verdict.FAIL
    elif binding or not passed:
        verdict, reason = (Verdict.SKIPPED, " ".join(dict.fromkeys(map(str, binding))) or "It has no case to try.")
    else:
        verdict = Verdict.PASS
        notes += map(str, skips)
    return Result(
        scenario,
        subject,
        verdict,
        tuple(findings.values()),
        reason,
        detail,
        notes=tuple(dict.fromkeys(notes)),
        experiments=len(standing) - len(skips),
        watched=min((_watched(trial.story) for trial in passed), default=0.0),
        repeat=repeat,
        blocked_by=unsure[0].blocked_by if unsure and isinstance(unsure[0], Unanswerable) else "",
    )


def _watched(story: Story) -> float:
    last_step = max((step.at for step in only(Asked, story.events) if step.step not in ONLOOKING), default=0.0)
    ends = [event.at for event in only(Happened, story.surroundings) if event.what is Turn.QUIET]
    return round(max(0.0, max(ends, default=0.0) - last_step), 2)
