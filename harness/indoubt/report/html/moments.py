"""What a diagram shows of one action: its events as messages, effects and turns, in order."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter

from indoubt.history.events import (
    Acted,
    Asked,
    Called,
    CalledBack,
    Event,
    Fate,
    Happened,
    Interrupted,
    Replied,
    Routed,
    StoreSwitched,
    Struck,
    Turn,
)
from indoubt.history.log import History, only
from indoubt.report.narration import key_of, step_name, store_turn
from indoubt.vocabulary import Answer


class Shape(StrEnum):
    STEP = "step"
    REPLY = "reply"
    NO_REPLY = "no-reply"
    STATUS = "status"  # a question and its answer, as one
    CALL = "call"
    LOST_CALL = "lost-call"
    DELAYED_CALL = "delayed-call"
    LATE_CALL = "late-call"
    ACK = "ack"
    LOST_ACK = "lost-ack"
    EFFECT = "effect"
    KILL = "kill"
    RESTART = "restart"
    TURN = "turn"
    FOLD = "fold"


@dataclass(slots=True)
class Moment:
    shape: Shape
    title: str
    detail: str = ""
    like: str = ""  # equal for moments that repeat each other, although keys and counts differ
    stress: str = ""  # "evidence", or "crux" for the event that decides the finding


_WITHHELD = (Fate.HELD_BEFORE, Fate.DROPPED)
_UNHEARD = (Fate.HELD_AFTER, Fate.REPLY_LOST)
_TURNS = {
    Turn.KILLED: (Shape.KILL, "killed"),
    Turn.READY: (Shape.RESTART, "restarted"),
    Turn.CUT_OFF: (Shape.TURN, "provider cut off: no reply gets through"),
    Turn.ONLINE: (Shape.TURN, "provider reachable again"),
    Turn.EXPIRED: (Shape.TURN, "the provider's keys expire"),
    Turn.QUIET: (Shape.TURN, "left alone for a quiet period"),
}


def events_of(action: int, history: History, evidence: Collection[int] = (), *, alone: bool = False) -> list[Event]:
    """An action's events from its first real step, with what befell its round meanwhile."""
    own = history.of_action(action)
    steps = list(only(Asked, own))
    first = next((step for step in steps if step.step not in ("prepare", "status")), steps[0] if steps else own[0])
    around = (
        event
        for event in history.of_no_action(first.round)
        if first.seq < event.seq and (event.seq < own[-1].seq if isinstance(event, Happened) else alone)
    )
    chosen = {event.seq: event for event in (*own, *around) if event.seq >= first.seq}
    chosen |= {seq: history.events[seq] for seq in evidence}
    return sorted(chosen.values(), key=attrgetter("seq"))


def moments_of(
    events: Sequence[Event], evidence: Collection[int] = (), waiting: Collection[int] = (), *, by_action: bool = False
) -> list[Moment]:
    """`waiting` are the calls that the gate still holds, whose fate is open. `by_action` gives each action a crux."""
    stress = dict.fromkeys(evidence, "evidence")
    deeds = (event for event in events if event.seq in stress and isinstance(event, (Replied, Called, Acted)))
    last = {deed.action if by_action else None: deed.seq for deed in deeds}
    stress |= dict.fromkeys(last.values(), "crux")
    moments = []
    for moment, seq, other_seq in _told(events, waiting):
        moment.stress = stress.get(seq) or stress.get(other_seq, "")
        moment.like = moment.like or moment.title
        moments.append(moment)
    return moments


def _told(events: Sequence[Event], waiting: Collection[int]) -> Iterator[tuple[Moment, int, int]]:
    """Each moment, with the places in the history of the one or two events that it stands for."""
    routes = list(only(Routed, events))
    withheld = {route.call: route.seq for route in routes if route.fate in _WITHHELD}
    late = {route.call: route.seq for route in routes if route.call in withheld and route.fate not in _WITHHELD}
    counts: Counter[tuple[str, str, str | None]] = Counter()
    for event in events:
        # The history has a late call's effects before its routing, but the arrow must come first.
        if late and isinstance(event, (Acted, Routed)) and event.call in late and event.seq > withheld[event.call]:
            seq = late.pop(event.call)
            yield Moment(Shape.LATE_CALL, "the delayed request lands"), seq, seq
        moment, other = None, event.seq
        match event:
            case Asked() if event.step != "status":
                changes = "".join(f"{name} = {value}, " for name, value in event.changed.items())
                moment = Moment(Shape.STEP, step_name(event), changes + event.request)
            case Replied():
                moment = _reply(event)
            case Called():
                moment = _call(
                    event, withheld=event.seq in withheld, lands_late=event.seq in late, waits=event.seq in waiting
                )
                other = withheld.get(event.seq, other)
            case Routed() if event.instead:
                moment = Moment(Shape.ACK, event.instead)
            case Routed() if event.fate in _UNHEARD:
                moment = Moment(Shape.LOST_ACK, "ack lost" + " (a replay)" * event.replayed)
            case Routed() if event.fate is Fate.ANSWERED:
                moment = Moment(Shape.ACK, f"reply {event.status}{', replayed' * event.replayed}", event.error)
            case Acted():
                counts[sort := (event.provider, event.kind, event.recipient)] += 1
                moment = Moment(Shape.EFFECT, f"{event.kind} #{counts[sort]}", event.summary, like=event.kind)
            case Struck():
                moment = Moment(Shape.TURN, event.how)
            case StoreSwitched():
                moment = Moment(Shape.TURN, store_turn(event))
            case Interrupted():
                moment = Moment(Shape.TURN, event.where)
            case CalledBack():
                moment = Moment(Shape.ACK, f"callback, answered {event.status or 'never'}", event.notice)
            case Happened() if event.what in _TURNS:
                moment = Moment(*_TURNS[event.what])
        if moment:
            yield moment, event.seq, other


def _call(call: Called, *, withheld: bool, lands_late: bool, waits: bool) -> Moment:
    title = f"{call.asks_for} request" if call.asks_for else "lookup" if call.lookup else "request"
    detail = call.route if call.lookup else f"{key_of(call)}, {call.route}"
    if lands_late or waits:
        return Moment(Shape.DELAYED_CALL, f"{title} is {'held' if waits else 'delayed'}", detail)
    return Moment(Shape.LOST_CALL, f"{title} never arrives", detail) if withheld else Moment(Shape.CALL, title, detail)


def _reply(reply: Replied) -> Moment:
    if reply.answer is Answer.SILENT and not reply.is_server_error:
        return Moment(Shape.NO_REPLY, f"no reply to {reply.step}", reply.text)
    claim = reply.answer if reply.answer.understood else "claims nothing" if reply.is_server_error else "not understood"
    if reply.answer is Answer.UNMATCHED and reply.succeeded and reply.step not in ("status", "submit", "retry"):
        claim = "done"
    if reply.step == "status":
        return Moment(Shape.STATUS, f"status: {claim}" + f" ({reply.label})" * bool(reply.label), reply.text)
    return Moment(Shape.REPLY, f"{reply.step}: {claim}", reply.text)
