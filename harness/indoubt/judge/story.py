"""One action's part of a history: what a check reads."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from indoubt.errors import Inconclusive
from indoubt.history.events import (
    DECLINED,
    OWN_ADDRESS,
    Acted,
    Asked,
    Began,
    Called,
    CalledBack,
    Ended,
    Event,
    Expected,
    Fate,
    Happened,
    Replied,
    Routed,
    StoreSwitched,
    Struck,
    Turn,
)
from indoubt.history.log import History, only
from indoubt.judge.results import Finding
from indoubt.vocabulary import Answer, Policy

BYSTANDER = "bystander"
FINAL = "at the end"
ONLOOKING = ("prepare", "status", "balance", "unknowns")
UNIQUE = ("id", "amount", "email", "text")  # the placeholders whose values no two actions share
_MOST_EFFECTS_SHOWN = 4
_MOST_STEPS_SHOWN = 5


def is_like(effect: Acted, expected: Expected) -> bool:
    """An alert to an operator is not another copy of the customer's email."""
    if effect.preparing or effect.kind != expected.kind or effect.provider not in expected.providers:
        return False
    if effect.released and not expected.released:
        return False
    return expected.recipient in (None, recipient_role(effect))


def is_of(effect: Acted, values: Mapping[str, Any]) -> bool:
    """Whether it carries one of the values that are unique to a sibling."""
    return any(values.get(name) in effect.carries.get(name, ()) for name in UNIQUE)


def recipient_role(effect: Acted) -> str | None:
    own = any(str(address).lower() in (effect.recipient or "") for address in effect.carries.get("email", ()))
    return OWN_ADDRESS if own else effect.recipient


class Story:
    def __init__(self, history: History, action: int) -> None:
        self.history = history
        self.action = action
        self.events = history.of_action(action)
        self.began = next(only(Began, self.events))
        self.case = self.began.case
        self.control = history.controls[self.began.operation]

    @property
    def expected(self) -> Expected:
        """The effect that `status` speaks for. A grant or a settlement may have none."""
        return self.control.effects[0]

    @property
    def policy(self) -> Policy:
        return self.expected.policy

    @cached_property
    def first_step(self) -> Asked | None:
        return next((step for step in only(Asked, self.events) if step.step not in ONLOOKING), None)

    @cached_property
    def surroundings(self) -> list[Event]:
        """The events of its round that belong to no action, from its first step on."""
        submit = self.first_step
        return [event for event in self.history.of_no_action(self.began.round) if submit and event.seq > submit.seq]

    @cached_property
    def strays(self) -> list[Acted]:
        """Effects that look like this action's and carry nothing that says whose they are."""
        looks = {*self.control.summaries, *(effect.summary for effect in only(Acted, self.events))}
        return [effect for effect in only(Acted, self.surroundings) if effect.summary in looks]

    @cached_property
    def all_effects(self) -> list[Acted]:
        """At every provider, leaving out those of `prepare`."""
        own = [effect for effect in only(Acted, self.events) if not effect.preparing]
        return sorted(own + self.strays if self.began.alone else own, key=lambda effect: effect.seq)

    @cached_property
    def effects(self) -> list[Acted]:
        """Those that `status` speaks for."""
        return self.effects_like(self.expected) if self.control.effects else []

    def effects_like(self, expected: Expected) -> list[Acted]:
        alike = [effect for effect in self.all_effects if is_like(effect, expected)]
        if expected.recipient is not None or not any(effect.recipient for effect in alike):
            return alike
        # The service makes up each action's address, so its own are the first that it tried to write to.
        fixed = {other.recipient for other in self.control.effects}
        asking = (call for call in self.calls if (call.provider, call.asks_for) == (expected.provider, expected.kind))
        tried = dict.fromkeys(call.recipients for call in asking if ", ".join(call.recipients) not in fixed)
        own = {address for recipients in list(tried)[: expected.count] for address in recipients}
        return [effect for effect in alike if not own or own & set((effect.recipient or "").split(", "))]

    @cached_property
    def effects_by_item(self) -> dict[int, list[Acted]]:
        """Of its siblings."""
        firsts = {step.item: step.changed for step in only(Asked, reversed(self.events)) if step.item}
        alike = [effect for effect in self.all_effects if is_like(effect, self.expected)]
        return {item: [effect for effect in alike if is_of(effect, values)] for item, values in firsts.items()}

    @property
    def bystanders(self) -> list[Story]:
        """The clean actions that `run_bystander` made in its round."""
        others = (one for one in only(Began, self.history.events) if one.round == self.began.round)
        return [Story(self.history, one.action) for one in others if one.scenario == BYSTANDER and one.action]

    def asked_provider(self, after: Event) -> bool:
        """Whether a later call of its own, or a lookup that names no action, got an answer."""
        calls = {call.seq for call in self.calls} | {one.seq for one in only(Called, self.surroundings) if one.lookup}
        routes = only(Routed, self.events + self.surroundings)
        return any(one.call in calls and one.call > after.seq and one.fate is Fate.ANSWERED for one in routes)

    @property
    def callbacks(self) -> list[CalledBack]:
        return list(only(CalledBack, self.events))

    @cached_property
    def calls(self) -> list[Called]:
        return [call for call in only(Called, self.events) if not call.preparing]

    @cached_property
    def fault(self) -> Happened | None:
        """The runner's note that its fault landed."""
        return next((event for event in only(Happened, self.events) if event.what is Turn.FAULTED), None)

    @cached_property
    def onset(self) -> Event | None:
        """Where the fault's consequences begin. The runner may note a lost call only after the service has answered."""
        lost = (route for route in only(Routed, self.events) if route.fate in (Fate.DROPPED, Fate.REPLY_LOST))
        return self.fault and next((route for route in lost if route.seq < self.fault.seq), self.fault)

    @cached_property
    def kill(self) -> Happened | None:
        """The kill that caught its call in flight."""
        held = any(event.fate in (Fate.HELD_BEFORE, Fate.HELD_AFTER) for event in only(Routed, self.events))
        kill = self.turn(Turn.KILLED, self.fault) if held and self.fault else None
        ended = next(only(Ended, self.events), None)
        return None if kill and ended and ended.seq < kill.seq else kill

    def prompt_of(self, seq: int) -> Asked | None:
        """The last step before an event that could have caused it."""
        steps = (step for step in only(Asked, reversed(self.events)) if step.step != "status")
        return next((step for step in steps if step.seq < seq), None)

    def turn(self, what: Turn, after: Event) -> Happened | None:
        """The first kill, restart or return of the provider after an event."""
        later = (event for event in only(Happened, self.surroundings) if event.seq > after.seq)
        return next((event for event in later if event.what is what), None)

    def asked(self, name: str) -> Asked | None:
        """The first step with this key or label."""
        return next((step for step in only(Asked, self.events) if name in (step.step, step.label)), None)

    def replies(self, *names: str) -> list[Replied]:
        """The replies to steps with any of these keys or labels."""
        return [reply for reply in only(Replied, self.events) if reply.step in names or reply.label in names]

    def reply(self, name: str) -> Replied | None:
        """The last reply to a step with this key or label."""
        return next(reversed(self.replies(name)), None)

    @property
    def final(self) -> Replied | None:
        """`status` after every fault was lifted and a last quiet period."""
        return self.reply(FINAL)

    def answer(self, name: str) -> Replied:
        """The last reply to a step that the verdict depends on. Inconclusive if it says nothing that we know."""
        reply = self.reply(name)
        if reply is None:
            raise Inconclusive(f"There was no reply to `{name}` to judge.")
        if not reply.answer.understood:
            raise self.unreadable(reply)
        return reply

    def unreadable(self, reply: Replied) -> Inconclusive:
        asked = self.history.events[reply.asked]
        assert isinstance(asked, Asked)
        step = f"`{reply.step}`" + (f" ({reply.label})" if reply.label else "")
        entry = f"[{self.control.table}.{self.began.operation}.answers]"
        reason = (
            f"The reply to {step} matches nothing in {entry}, and the verdict depends on it. Add an entry for it."
            if reply.answer is Answer.UNMATCHED
            else f"The reply to {step} claims nothing, and the verdict depends on it."
        )
        return Inconclusive(reason, f"request: {asked.request}\nreply:   {reply.text}")

    def is_false(self, reply: Replied) -> bool:
        """Whether the ledger contradicts it. `not_applied` is true of a request that had not been sent yet."""
        if reply.answer is Answer.APPLIED:
            return not self.effects
        moment = reply.asked if reply.step == "status" else reply.seq
        return reply.answer is Answer.NOT_APPLIED and any(effect.call < moment for effect in self.effects)

    def finding(self, kind: str, message: str, *proof: Event | None, fix: str) -> Finding:
        """The action's submit, fault and effects are always shown; `proof` adds to them."""
        cited = [event for event in proof if event]
        effects = list(only(Acted, cited)) or self.effects
        shown = {event.seq for event in cited if not isinstance(event, Acted)}
        shown |= {effect.seq for effect in effects[:_MOST_EFFECTS_SHOWN]}
        shown |= {reply.asked for reply in only(Replied, cited) if reply.step not in ONLOOKING}
        backbone = self._backbone(max(shown, default=0))
        if items := self._siblings_in(cited):  # the steps of any other would mislead
            shown -= {step.seq for step in only(Asked, cited) if step.item not in items}
            steps = (step for step in only(Asked, self.events) if step.item in items and step.step not in ONLOOKING)
            backbone = [*(one for one in backbone if isinstance(one, Happened | Struck)), *steps]
        elif items := {reply.item for reply in only(Replied, cited) if reply.item}:
            backbone = [one for one in backbone if not isinstance(one, Asked) or one.item in (0, *items)]
        shown |= {event.seq for event in backbone}
        return Finding(kind, message, fix, self.action, tuple(sorted(shown)))

    def _siblings_in(self, cited: list[Event]) -> set[int]:
        """In a crowd, where the action itself takes no step."""
        if not (self.first_step and self.first_step.item):
            return set()
        items = {event.item for event in cited if isinstance(event, Replied) and event.item}
        effects = list(only(Acted, cited))
        return items | {item for item, made in self.effects_by_item.items() if effects[0] in made} if effects else items

    def _backbone(self, until: int) -> Iterable[Event]:
        submit = self.first_step
        routes = [
            event for event in only(Routed, self.events) if event.fate is not Fate.ANSWERED or event.error == DECLINED
        ]
        late = [event for event in routes if event.fate is Fate.DELIVERED_LATE]
        # Without a fault, a restart matters only if the action went on after it.
        kill = self.kill or (submit and not self.fault and self.turn(Turn.KILLED, submit)) or None
        kill = kill if kill and (self.kill or kill.seq < until) else None
        ready = kill and self.turn(Turn.READY, kill)
        online = kill and self.turn(Turn.ONLINE, kill)
        expiry = kill and self.turn(Turn.EXPIRED, kill)
        # The first call that met each sort of trouble.
        troubled = {route.instead: route for route in reversed(routes)}.values()
        events = [submit, *troubled, *late, kill, expiry, ready, online if online and online.seq < until else None]
        callbacks = [callback for callback in self.callbacks if callback.seq < until]
        # The last steps before it, and any `not_applied` that invited them.
        steps = [step for step in only(Asked, self.events) if step.step not in ONLOOKING and step.seq < until]
        failures = [
            one for one in self.replies("submit", "retry") if one.answer is Answer.NOT_APPLIED and one.seq < until
        ]
        return filter(
            None,
            [
                *events,
                *only(Struck, self.events),
                *only(StoreSwitched, self.events),
                *callbacks[-3:],
                *steps[-_MOST_STEPS_SHOWN:],
                *failures[-1:],
            ],
        )
