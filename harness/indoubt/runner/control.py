"""The control run: clean actions that must work before any fault, and that show what an operation does."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NoReturn

from indoubt.errors import Inconclusive, Skip
from indoubt.history.events import (
    OWN_ADDRESS,
    Acted,
    Barred,
    Began,
    Called,
    CalledBack,
    Controlled,
    Expected,
    Happened,
    Replied,
    Routed,
)
from indoubt.history.log import History, only
from indoubt.judge.story import is_like, recipient_role
from indoubt.runner.actor import Actor, Performed
from indoubt.runner.stage import Stage
from indoubt.scenario import Subject
from indoubt.vocabulary import Answer, Policy

CONTROL = "control"


@dataclass
class Control:
    """Two clean actions, since only a pair shows which values differ between actions."""

    stage: Stage
    subject: Subject
    careful: bool  # wait out a quiet period after each part, so that late effects find their owner

    def __post_init__(self) -> None:
        self._key = f"operations.{self.subject.name}"
        self._provider = self.subject.config.provider_of(self.subject.name)
        self._actors: list[Actor] = []
        self._bystander: Actor | None = None
        self._latency = 0.0
        self._needs_recover = False
        self._tied = False

    async def run(self) -> None:
        board = self.stage.board
        try:
            if self.subject.operation.prepare:
                self._bystander = await self._prepared()  # never submitted: it shows what `prepare` alone does
            for _ in range(2):
                self._actors.append(actor := await self._prepared())
                await self._act(actor)
                if self.careful:
                    await self.stage.quiet()
        except Skip as error:
            raise Inconclusive(f"{error} Change that `capture`: it found nothing.", self._exchanges()) from None
        finally:
            board.sole = None
        self._tied = self.stage.rig.ties.learn({actor.number: board.sightings[actor.number] for actor in self._actors})
        self.conclude()

    def conclude(self) -> None:
        """Records what is known so far. A receipt may follow its charge by up to a quiet period."""
        first, second = (_groups(actor) for actor in self._actors)
        seen = [effect for actor in self._actors for effect in actor.effects]
        provisional = {effect.kind for effect in seen if effect.provisional}

        def rank(one: Expected) -> tuple[bool, ...]:
            return one.provider != self._provider, one.kind in provisional, one.recipient not in (None, OWN_ADDRESS)

        effects = sorted(self._expected(first, second), key=rank)
        if not effects or effects[0].provider != self._provider:
            raise Inconclusive(f"Two clean `{self.subject.name}` actions had different effects.", self._exchanges())
        self.subject.effects = effects
        self.stage.history.record(
            Controlled(
                operation=self.subject.name,
                effects=effects,
                summaries=sorted({effect.summary for effect in seen}),
                carried=sorted({name for effect in seen for name in effect.carries}),
                tied=self._tied,
                latency=self._latency,
                needs_recover=self._needs_recover,
                has_answers=bool(self.subject.operation.answers),
                quiet=self.stage.spec.quiet,
            )
        )

    @property
    def prepare_lingers(self) -> bool:
        """Whether `prepare` has effects after it has returned, which would pass for those of `submit`."""
        events = self.stage.history.of_action(self._bystander.number) if self._bystander else []
        return any(effect.seq > next(only(Happened, events)).seq for effect in only(Acted, events))

    @property
    def prepare_summaries(self) -> set[str]:
        events = self.stage.history.of_action(self._bystander.number) if self._bystander else []
        return {effect.summary for effect in only(Acted, events)}

    def _expected(self, first: _Groups, second: _Groups) -> list[Expected]:
        expected: dict[tuple[str, str, str | None], Expected] = {}
        used = {group[:2] for group in (*first, *second)}
        for (provider, kind, recipient), fingerprints in first.items():
            if (provider, kind, recipient) not in second:
                if not any(group[:2] == (provider, kind) and group not in first for group in second):
                    continue  # it happened once only, as a first customer's welcome does
                recipient = None  # an address that the service makes up for each action
                fingerprints = {one for group, ones in first.items() if group[:2] == (provider, kind) for one in ones}
            # Two effects that are alike in everything are a duplicate even here.
            policy = self.subject.operation.stated_policy(provider) or Policy.NO_DUPLICATES
            spare = tuple(name for name in self.subject.config.providers if (name, kind) not in used)
            released = all(one.released for one in self._actors[0].effects if one.provider == provider)
            count = len(fingerprints)
            expected[provider, kind, recipient] = Expected(provider, kind, recipient, count, policy, spare, released)
        return list(expected.values())

    async def _prepared(self) -> Actor:
        actor = Actor(self.stage, self.subject, CONTROL)
        actor.needs_recover = self._needs_recover
        self.stage.board.sole = actor.number
        await actor.prepare()
        if self.careful and self.subject.operation.prepare:
            await self.stage.quiet()
        return actor

    async def _act(self, actor: Actor) -> None:
        await actor.read_baseline()
        if actor.before_submit and actor.before_submit.reply.answer is Answer.APPLIED:
            self._fail(f"`status` says `applied` before `submit`. Change `{self._key}.answers.applied` or `.status`.")
        submit = await actor.perform("submit")
        self.subject.is_queued = submit.reply.answer is Answer.ACCEPTED
        effect = await self._effect(actor, submit)
        self._latency = max(self._latency, effect.at - submit.asked.at)
        if self.subject.operation.answers:
            await self._require_reported(actor, submit)

    async def _effect(self, actor: Actor, submit: Performed) -> Acted:
        def effect() -> Acted | None:
            return next((effect for effect in actor.effects if effect.provider == self._provider), None)

        if submit.is_promising and self.stage.spec.recover and not actor.needs_recover:
            await actor.wait_for(lambda: bool(effect()), self.stage.watch)
            self._needs_recover = actor.needs_recover = not effect()
        if submit.is_promising:
            limit = actor.patience if submit.reply.answer is Answer.APPLIED else actor.reach
            await actor.wait_for(lambda: bool(effect()), limit)
        return effect() or self._fail(self._why_no_effect(actor, submit))

    def _why_no_effect(self, actor: Actor, submit: Performed) -> str:
        events = self.stage.history.of_action(actor.number)
        calls = [call for call in only(Called, events) if not call.preparing]
        if any(routed.unfaked for routed in only(Routed, events)):
            return "The service called a route that is not faked, and the provider made no effect."
        if actor.effects:
            other = actor.effects[0].provider
            return f"The action had an effect at {other} and none at {self._provider}. Change `{self._key}.provider`."
        if calls:
            entries = f"`{self._key}.submit` or `providers.{self._provider}`"
            return f"The service called the provider, but nothing was charged or sent. Change {entries}."
        unseen = f"The fake {self._provider} saw no call"
        round_events = self.stage.history.of_no_action(submit.asked.round)
        if barred := [event.reason for event in only(Barred, round_events)]:
            return f"{unseen}. {barred[-1]}"
        real = f"may be talking to the real one past the proxy: give it {{{self._provider}.url}} under [env]."
        if submit.is_promising:
            return f"{unseen}, so the service {real}"
        return (
            f"`submit` did not succeed. {unseen}. If the request is wrong, change `{self._key}.submit`. "
            f"If it is right, the service {real}"
        )

    async def _require_reported(self, actor: Actor, submit: Performed) -> None:
        answers = f"`{self._key}.answers`"
        said = submit.reply.answer
        if said.understood and said not in (Answer.APPLIED, Answer.ACCEPTED, Answer.UNKNOWN):
            self._fail(f"The effect happened, but the reply to `submit` reads as `{said}`. Change {answers}.")
        if self.subject.operation.status:
            said = (await actor.status_until(lambda answer: answer is Answer.APPLIED, "")).answer
        elif said is Answer.ACCEPTED:
            return
        if said is not Answer.APPLIED:
            step = "status" if self.subject.operation.status else "submit"
            callbacks = list(only(CalledBack, self.stage.history.of_action(actor.number)))
            if callbacks and not any(callback.was_taken for callback in callbacks):
                entry = f"`providers.{self._provider}.webhook`"
                self._fail(f"The effect happened, but the service took no webhook. Check {entry} and its secret.")
            reads = f"reads as `{said}`" if said.understood else "matches no entry"
            self._fail(
                f"The effect happened, but the reply to `{step}` {reads}, not `applied`. "
                f"Change `{self._key}.answers.applied` or `{self._key}.{step}`."
                + " If the service makes its own id, `capture` it in `submit`."
                * (said is Answer.NO_RECORD)
            )

    def _fail(self, reason: str) -> NoReturn:
        raise Inconclusive(reason, f"{self._exchanges()}\n{self.stage.service.log()}".strip())

    def _exchanges(self) -> str:
        history = self.stage.history
        lines = []
        for event in history.of_action(self._actors[-1].number):
            if isinstance(event, Replied):
                request = getattr(history.events[event.asked], "request", "")
                lines += [f"{event.step} request: {request}", f"{event.step} reply:   {event.text}"]
            elif isinstance(event, Routed) and isinstance(call := history.events[event.call], Called):
                lines.append(f"{call.provider} got {call.route} and answered {event.status} {event.error}".strip())
            elif isinstance(event, CalledBack):
                lines.append(f"{event.provider}'s webhook {event.notice} was answered {event.status or 'never'}")
        return "\n".join(list(dict.fromkeys(lines))[-12:])


def effects_before_last_call(history: History, operation: str, expected: Expected) -> int:
    """Of one kind, in a clean action. One call may make several, as a batch does."""
    *_, clean = (one for one in only(Began, history.events) if (one.scenario, one.operation) == (CONTROL, operation))
    assert clean.action
    calls = [effect.call for effect in only(Acted, history.of_action(clean.action)) if is_like(effect, expected)]
    return sum(call < max(calls) for call in calls)


_Groups = dict[tuple[str, str, str | None], set[str]]


def _groups(actor: Actor) -> _Groups:
    """An action's effects by provider, kind and recipient. The check of a card before its charge is left out."""
    lasting = {effect.provider for effect in actor.effects if not effect.released}
    groups: _Groups = defaultdict(set)
    for effect in actor.effects:
        if not (effect.released and effect.provider in lasting):
            groups[effect.provider, effect.kind, recipient_role(effect)].add(effect.fingerprint)
    return groups
