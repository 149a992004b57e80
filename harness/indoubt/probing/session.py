"""One probe's actions, the control that comes before them, and the count of their effects that comes after."""

import asyncio
import hashlib
import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from indoubt.config.probe import Request
from indoubt.errors import Inconclusive
from indoubt.probing.effects import Effects
from indoubt.probing.listing import require_accepted
from indoubt.probing.results import in_words
from indoubt.probing.sender import Exchange, Progress, Sender
from indoubt.probing.target import Target
from indoubt.probing.values import Path, SmallValues, id_paths, leaf_at, leaves

SENTINEL_ATTEMPTS = 3


@dataclass(eq=False)
class Action:
    """One payload, and each request that carried it."""

    values: dict[str, Any]
    owed: bool = True  # its key was new, so a success means an effect
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def key(self) -> str:
        return str(self.values["id"])


class Session:
    def __init__(self, target: Target, progress: Progress) -> None:
        self.target, self.spec, self.progress = target, target.spec, progress
        self.sender = Sender(target, progress)
        self.effects = Effects(target, self.spec.effects, self.sender, progress) if self.spec.effects else None
        self.values = SmallValues()
        self.sample: Exchange | None = None  # the control's
        self.id_path: Path | None = None  # the field of a reply that names the new object
        self.latency = 0.0
        self.replies_differ = False
        self.repeat_status = 0  # what a repeat gets while its key is certainly kept
        self.key_life = self.spec.claims.window or math.inf  # a second effect after this long proves nothing
        self.alone = asyncio.Lock()  # for trials that are made again after a pause
        self.watched = 0.0  # from the last reuse of a key to the last count
        self._reused_at = self._counted_at = 0.0
        self._actions: list[Action] = []
        self._owners: dict[str, Action | None] = {}  # by object, the action whose reply first named it
        self._counts: Counter[str] = Counter()
        self._ids_are_listed = False

    def action(self, key: str | None = None, *, owed: bool = True) -> Action:
        return self.watch(self.values.fresh() | ({"id": key} if key else {}), owed=owed)

    def watch(self, values: dict[str, Any], *, owed: bool, made: str | None = None) -> Action:
        """`made` is the object that an earlier run got for it."""
        self._actions.append(action := Action(values, owed))
        if made:
            self._owners[made] = None
        return action

    async def send(
        self, action: Action, *, key: str | None = None, step: Request | None = None, hang_up: bool = False
    ) -> Exchange:
        await self._before(action)
        values = action.values | {"id": key or action.key}
        exchange = await self.sender.send(step or self.spec.create, values, hang_up=hang_up)
        self._record(action, [exchange])
        return exchange

    async def together(self, action: Action, copies: int, gap: float = 0) -> None:
        await self._before(action)
        self._record(action, await self.sender.together(self.spec.create, action.values, copies, gap))

    async def aside(self, step: Request, own: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Exchange:
        """A request whose effect is not looked for in the list."""
        return await self.sender.send(step, self.values.fresh() | dict(own), headers=headers)

    async def control(self) -> None:
        """One payload under two keys must show two effects, and another payload one."""
        if self.effects:
            self.values.use_last(await self.effects.note_old(self.values.fresh(), self._scout))
        twice, once = Action(self.values.fresh()), Action(self.values.fresh())
        for action, key in ((twice, None), (twice, self.values.fresh()["id"]), (once, None)):
            require_accepted("create", await self.send(action, key=key), self.sender)
        first, second, third = replies = [*twice.exchanges, *once.exchanges]
        self.sample = third
        self.latency = sorted(reply.answered - reply.sent for reply in replies)[1]
        self.replies_differ = not first.response.reads_like(second.response)
        sent = [str(value) for value in once.values.values()]
        for path in id_paths(first.response.json):
            named = [str(leaf_at(reply.response.json, path)) for reply in replies]
            if len(set(named)) == len(replies) and named[-1] not in sent:
                self.id_path = path
                break
        if self.effects:
            await self.effects.find_control(twice.values, once.values, third.answered)
            named_id = self.id_path and str(leaf_at(third.response.json, self.id_path))
            self._ids_are_listed = named_id in self.effects.control_leaves

    def object_of(self, exchange: Exchange) -> str | None:
        """A digest of the id in a success, which is safe to store."""
        named = leaf_at(exchange.response.json, self.id_path) if self.id_path and exchange.accepted else None
        return None if named is None else hashlib.sha256(str(named).encode()).hexdigest()[:24]

    def same_object(self, first: Exchange, second: Exchange) -> bool | None:
        """Whether two successes speak of one object, as far as replies can tell."""
        if self.object_of(first) and self.object_of(second):
            return self.object_of(first) == self.object_of(second)
        if not self.replies_differ:
            return None
        if first.response.reads_like(second.response):
            return True
        fields = [{path for path, _ in leaves(one.response.json)} for one in (first, second)]
        return False if fields[0] != fields[1] and self.object_of(first) else None

    def objects(self, action: Action) -> int:
        """How many new objects its replies have named."""
        return len({made for one in action.exchanges if (made := self.object_of(one)) and self._owners[made] is action})

    async def settle(self) -> None:
        """Count, once a sentinel that was made after everything else is listed."""
        if not (effects := self.effects):
            return
        for _ in range(SENTINEL_ATTEMPTS):
            if (exchange := await self.send(sentinel := self.action())).accepted:
                break
        require_accepted("create", exchange, self.sender)
        polls = 0
        async for _ in effects.polls(effects.step.patience, "the sentinel"):
            polls += 1
            await self._recount(effects)
            if self.count(sentinel):
                break
        else:
            raise Inconclusive(
                f"A sentinel was not listed in {effects.step.patience:g} s, so no count can be trusted. "
                "Raise `effects.patience`, or say how to turn pages with `effects.next`.",
                self.sender.describe(exchange),
            )
        if effects.lag[0] > 0 or polls > 1:  # a list that lags need not fill in order
            await asyncio.sleep(max(effects.lag[1], 0.1))
            await self._recount(effects)
        await self._await_known_effects(effects)

    async def count_late_effects(self) -> None:
        """A provider may replay the reply and still act, later, from a queue that no sentinel goes through."""
        if not (effects := self.effects):
            return
        lag = effects.lag[1] if effects.lag[0] else 0.0
        due = self._reused_at + self.target.watch + lag
        if self._counted_at < due:
            self.progress(f"watching for late effects for {in_words(self.target.watch)}")
            await asyncio.sleep(due - time.time())
            await self._recount(effects)
            await self._await_known_effects(effects)
        self.watched = max(self.target.watch, math.floor((self._counted_at - lag - self._reused_at) * 10) / 10)

    def count(self, action: Action) -> int | None:
        """Its effects at the last `settle`. With no list, the objects that replies named: there may be more."""
        if not self.effects:
            return self.objects(action) if self.id_path else None
        listed = self._counts[self.effects.mark_of(action.values)]
        known = int(action.owed and any(exchange.accepted for exchange in action.exchanges))
        if self._ids_are_listed:
            known = max(known, self.objects(action))
        return listed if listed >= min(known, 2) else None

    def outlived(self, *actions: Action) -> bool:
        """Whether their key may have expired between their requests."""
        return self.may_expire_between(*(exchange for action in actions for exchange in action.exchanges))

    def may_expire_between(self, *exchanges: Exchange) -> bool:
        began, ended = min(one.sent for one in exchanges), max(one.answered for one in exchanges)
        if self.spec.claims.window:
            return ended - began > self.key_life
        # Nobody said that a key outlasts a pause, so that takes another key which was kept for as long.
        paused = any(start < ended and began < end for start, end in self.sender.pauses)
        return paused and ended - began > self.longest_kept

    @property
    def longest_kept(self) -> float:
        """The greatest age at which a repeat was replayed and had no effect."""
        ages = (
            repeat.sent - action.exchanges[0].answered
            for action in self._actions
            if len(action.exchanges) > 1 and action.exchanges[0].accepted and self.count(action) == 1
            for repeat in action.exchanges[1:2]  # a replay may extend a key's life
            if self.as_a_repeat(repeat)
        )
        return max([0.0, *ages])

    def as_a_repeat(self, reply: Exchange) -> bool:
        return reply.accepted or (reply.refused and reply.status == self.repeat_status)

    def evidence(self, *actions: Action) -> list[str]:
        lines: list[str] = []
        for action in actions:
            told = Counter(map(self.sender.describe, action.exchanges))
            lines += [line if times == 1 else f"{times} times: {line}" for line, times in list(told.items())[:4]]
            if len(told) > 4:
                lines.append(f"and {sum(list(told.values())[4:])} more")
            if self.effects:
                lines.append(f"new effects listed: {self._counts[self.effects.mark_of(action.values)]}")
        return lines

    async def _scout(self) -> dict[str, Any]:
        await self.aside(self.spec.create, values := self.values.fresh())
        return values

    async def _await_known_effects(self, effects: Effects) -> None:
        async for _ in effects.polls(min(effects.step.patience, 1 + 3 * effects.lag[1]), "every effect"):
            if all(self.count(action) is not None for action in self._actions):
                return
            await self._recount(effects)

    async def _recount(self, effects: Effects) -> None:
        self._counted_at = time.time()
        self._counts = await effects.count(action.values for action in self._actions if action.exchanges)

    async def _before(self, action: Action) -> None:
        if self.effects and self.effects.filtered and not action.exchanges:
            await self.effects.note_old(action.values)

    def _record(self, action: Action, exchanges: list[Exchange]) -> None:
        action.exchanges += exchanges
        if len(action.exchanges) > 1 or not action.owed:
            self._reused_at = time.time()
        for made in filter(None, map(self.object_of, exchanges)):
            self._owners.setdefault(made, action)
