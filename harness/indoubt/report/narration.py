"""Events in words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from indoubt.history.events import (
    DECLINED,
    Acted,
    Asked,
    Began,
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
from indoubt.judge.results import Finding
from indoubt.wording import printable, quoted

_CODE = re.compile(r"`([^`\n]+)`")

_TURNS = {
    Turn.KILLED: "killed",
    Turn.READY: "started again on the same data",
    Turn.CUT_OFF: "provider cut off",
    Turn.ONLINE: "provider reachable again",
}
_FATES = {
    Fate.ANSWERED: "answered",
    Fate.HELD_BEFORE: "held; the provider has not seen it",
    Fate.HELD_AFTER: "applied; the ack is held back",
    Fate.DROPPED: "dropped; the connection closes with no reply",
    Fate.REPLY_LOST: "applied; the ack is lost",
    Fate.DELIVERED_LATE: "the dropped request lands late",
}


class Line(NamedTuple):
    at: float  # seconds since the first line
    who: str
    text: str


class Cast(NamedTuple):
    """What each party is called."""

    caller: str = "caller"
    service: str = "service"
    provider: str = "provider"


def cast_of(history: History) -> Cast:
    return Cast("indoubt", "command") if history.is_of_command else Cast()


def code_spans(text: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a message, each with whether it stood between backticks."""
    return ((piece, bool(place % 2)) for place, piece in enumerate(_CODE.split(text)) if piece)


def step_name(event: Asked | Replied) -> str:
    return event.step + (f" ({event.label})" if event.label else "")


def narrate(event: Event, history: History) -> tuple[str, str]:
    """Who did it, and what."""
    match event:
        case Asked():
            return "caller", f"{printable(step_name(event))}: {quoted(event.request)}"
        case Replied():
            claim = f" = {event.answer}" if event.answer.understood else ""
            return "service", f"answers {printable(step_name(event))}: {quoted(event.text)}{claim}"
        case Called():
            return "service", f"calls {printable(event.provider)}: {quoted(event.route)}, {key_of(event)}"
        case Routed():
            call = next(only(Called, [history.events[event.call]]))
            fate = f"declined with {event.status}" if event.error == DECLINED else _FATES[event.fate]
            if event.instead:
                fate = f"{fate.partition(';')[0]}; the service gets {event.instead}"
            return "gate", f"{quoted(call.route)}: {fate}"
        case Acted():
            released = ", released later" * event.released
            return "ledger", f"{event.kind} {event.id}: {quoted(event.summary)}, {key_of(event)}{released}"
        case Struck():
            return "gate", event.how
        case StoreSwitched():
            return "gate", store_turn(event)
        case Interrupted():
            return "service", f"killed {quoted(event.where)}"
        case CalledBack():
            return "gate", f"{printable(event.provider)} calls back with {event.notice}: {event.status or 'no reply'}"
        case Happened():
            return "service" if event.what in (Turn.KILLED, Turn.READY) else "gate", _TURNS.get(event.what, event.what)
    return "indoubt", type(event).__name__.lower()


def evidence(finding: Finding, history: History) -> list[Line]:
    events = [history.events[seq] for seq in finding.evidence]
    tell = _narrate_command if history.is_of_command else narrate
    return [Line(round(event.at - events[0].at, 3), *tell(event, history)) for event in events]


def _narrate_command(event: Event, history: History) -> tuple[str, str]:
    who, what = narrate(event, history)
    return cast_of(history)._asdict().get(who, who), (quoted(event.text) if isinstance(event, Replied) else what)


def experiment_of(action: int, history: History) -> str:
    began = next(only(Began, history.of_action(action)))
    separator = ": " if began.case.startswith("the ") else " "
    return f"{began.experiment}{separator}{began.case}".strip()


def store_turn(event: StoreSwitched) -> str:
    return f"store {event.store} {'reachable again' if event.reachable else 'cut off'}"


def key_of(event: Called | Acted) -> str:
    return f"key {quoted(event.key, 60)}" if event.key else "no key"
