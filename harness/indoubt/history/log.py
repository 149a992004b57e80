"""A history: events in the order that they happened, indexed by action."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from indoubt.history.events import Controlled, Event
from indoubt.history.secrets import Secrets
from indoubt.vocabulary import COMMAND

_LONGEST_TEXT = 2000
_FREE_TEXT = ("request", "text", "error", "reason", "detail", "summary", "route", "key")


class History:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.controls: dict[str, Controlled] = {}
        self.secrets = Secrets()
        self.round = 0
        self.is_of_command = False  # one that ran with no config
        self._began = time.monotonic()
        self._by_action: defaultdict[int, list[Event]] = defaultdict(list)
        self._by_round: defaultdict[int, list[Event]] = defaultdict(list)
        for event in events:
            self._index(event)

    def now(self) -> float:
        return round(time.monotonic() - self._began, 4)

    def record[E: Event](self, event: E) -> E:
        event.seq, event.at, event.round = len(self.events), self.now(), self.round
        for name in _FREE_TEXT:
            if text := getattr(event, name, None):
                setattr(event, name, self.presentable(text))
        self._index(event)
        return event

    def presentable(self, text: str) -> str:
        # Masked before the final cut, so that the cut cannot split a secret.
        masked = self.secrets.mask(text[: 4 * _LONGEST_TEXT]).encode(errors="replace").decode()
        return masked if len(masked) <= _LONGEST_TEXT else masked[:_LONGEST_TEXT] + "..."

    def presentable_lines(self, text: str) -> str:
        return "\n".join(map(self.presentable, text.splitlines()))

    def of_action(self, action: int) -> list[Event]:
        return self._by_action[action]

    def of_no_action(self, round_: int) -> list[Event]:
        return self._by_round[round_]

    def _index(self, event: Event) -> None:
        self.events.append(event)
        if isinstance(event, Controlled):
            self.controls[event.operation] = event
            self.is_of_command = event.table == COMMAND
        elif event.action is None:
            self._by_round[event.round].append(event)
        elif not (own := self._by_action[event.action]) or own[0].round == event.round:
            own.append(event)  # what a later round does to an action is no part of its experiment


def only[E: Event](kind: type[E], events: Iterable[Event]) -> Iterator[E]:
    return (event for event in events if isinstance(event, kind))
