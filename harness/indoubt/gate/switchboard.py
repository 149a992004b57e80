"""Routes each call of one round: to its action's fault, to nowhere while cut off, or to the provider."""

import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from indoubt.gate.ties import Sighting, Ties
from indoubt.history.events import DECLINED, Acted, Called, Fate, Routed
from indoubt.history.log import History
from indoubt_providers import Course, Effect, Notice, Outcome, Provider, Reading, Reply, Request

EVERY_CALL = 0  # the `sole` action of a gate that has no experiments


@dataclass
class Call:
    """A request that has reached the gate."""

    board: Switchboard
    event: Called
    request: Request
    reading: Reading
    sent_at: float  # by the provider's clock
    connected: Callable[[], bool]
    routes: list[Routed] = field(default_factory=list)
    true_reply: Reply | None = None

    @property
    def provider(self) -> Provider:
        return self.board.providers[self.event.provider]

    def deliver(self, fate: Fate = Fate.ANSWERED, *, instead: str = "", course: Course | None = None) -> Outcome:
        """Let the provider have it."""
        outcome = self.board.deliver(self, course)
        unheard = self.board.cut_off or self.event.preparing or fate is Fate.REPLY_LOST
        if self.reading.effect and not unheard:
            self.board.stir()
        self.true_reply, status = outcome.reply, outcome.reply.status
        self._routed(
            Routed(
                call=self.event.seq,
                fate=fate,
                status=status,
                error=outcome.reply.body.decode(errors="replace") if status >= 400 else "",
                replayed=outcome.replayed,
                unfaked=outcome.unfaked,
                instead=instead,
            )
        )
        return outcome

    def decline(self) -> Reply:
        reply = self.provider.decline(self.request)
        self._routed(Routed(call=self.event.seq, fate=Fate.ANSWERED, status=reply.status, error=DECLINED))
        return reply

    def withhold(self, fate: Fate = Fate.DROPPED, *, instead: str = "") -> None:
        self._routed(Routed(call=self.event.seq, fate=fate, instead=instead))

    def _routed(self, event: Routed) -> None:
        event.action = self.event.action
        self.routes.append(self.board.history.record(event))


class Fault(Protocol):
    def wants(self, call: Call) -> bool: ...

    async def intercept(self, call: Call) -> Reply | None:
        """None closes the connection without a reply."""


class Switchboard:
    def __init__(self, history: History, providers: Mapping[str, Provider], ties: Ties) -> None:
        self.history = history
        self.providers = providers
        self.faults: dict[int, Fault] = {}
        self.cut_off = False
        self.sole: int | None = None  # while set, this action owns every call that names no other
        self.preparing: set[int] = set()
        self.steps_under_way: Counter[int] = Counter()  # by action
        self.stirred_at = time.monotonic()  # when the service was last given, or seen doing, something new
        self.sightings: defaultdict[int, list[Sighting]] = defaultdict(list)
        self.on_notice: Callable[[Called, Notice], None] = lambda _call, _notice: None
        self._ties = ties
        self._authorizations: dict[tuple[str, str], Acted] = {}  # by provider and id

    def stir(self) -> None:
        self.stirred_at = time.monotonic()

    async def exchange(self, provider: str, request: Request, connected: Callable[[], bool]) -> Reply | None:
        reading = self.providers[provider].read(request)
        owner = self._ties.owner(_values(reading), reading.key)
        if owner is not None:
            self._ties.follow(owner, reading.key, ())
        action = self.sole if owner is None else owner
        event = Called(
            action=action,
            provider=provider,
            route=reading.route,
            asks_for=reading.effect,
            lookup=reading.lookup,
            key=reading.key,
            recipients=tuple(sorted(set(reading.recipients))),
            preparing=action in self.preparing,
            unprompted=not (self.steps_under_way.total() if action is None else self.steps_under_way[action]),
        )
        call = Call(self, self.history.record(event), request, reading, self.providers[provider].clock.now(), connected)
        fault = None if action is None or event.preparing else self.faults.get(action)
        if action is None and reading.lookup:  # a list names no action, so any action's failing lookups take it
            fault = next((one for one in self.faults.values() if getattr(one, "fails_lookups", False)), None)
        if fault and fault.wants(call):
            return await fault.intercept(call)
        if self.cut_off:
            call.withhold()
            return None
        return call.deliver().reply

    def deliver(self, call: Call, course: Course | None = None) -> Outcome:
        provider, request = call.provider, call.request
        outcome = provider.steer(request, course) if course else provider.handle(request, sent_at=call.sent_at)
        values = _values(call.reading)
        if (owner := self._ties.owner(values, call.reading.key)) is not None:
            self._ties.follow(owner, None, outcome.issued)
        if self.sole is not None and call.event.action is not None:
            acted = bool(outcome.effects) and not call.event.preparing
            self.sightings[call.event.action].append(Sighting(values, outcome.issued, acted))
        self.publish(call.event, outcome)
        return outcome

    def publish(self, call: Called, outcome: Outcome) -> None:
        """Its effects go into the history, and its notices on their way."""
        for effect in outcome.effects:
            self._record(call, effect)
        for id in outcome.released:
            if authorization := self._authorizations.pop((call.provider, id), None):
                authorization.released = True
        for notice in outcome.notices:
            self.on_notice(call, notice)

    def _record(self, call: Called, effect: Effect) -> None:
        # One batch may hold the emails of several actions.
        action = self._ties.owner(effect.values) if call.action is None else call.action
        chosen = json.dumps(dict(effect.values), sort_keys=True)
        acted = self.history.record(
            Acted(
                action=action,
                call=call.seq,
                provider=call.provider,
                kind=effect.kind,
                id=effect.id,
                summary=effect.summary,
                recipient=effect.recipient,
                fingerprint=hashlib.sha256(chosen.encode()).hexdigest()[:12],
                carries={} if action is None else self._ties.carried(action, effect.values),
                provisional=effect.provisional,
                key=effect.key,
                preparing=call.preparing,
                window=self.providers[call.provider].window,
            )
        )
        if effect.provisional:
            self._authorizations[call.provider, effect.id] = acted


def _values(reading: Reading) -> dict[str, str]:
    return {**reading.values, "(key)": reading.key or ""}
