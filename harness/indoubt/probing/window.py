"""How long a key lasts. Each age has its own key, since a replay may extend a key's life, and all wait together."""

import asyncio
import math
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from indoubt.probing.bracket import Bracket, bracket_of
from indoubt.probing.results import Measured, Measurement, Standing, in_words
from indoubt.probing.session import Action, Session
from indoubt.probing.state import Fate, Planted, State, Tried

LONGEST_UNASKED = 600.0  # a longer window is waited for only when the user says so
_GLANCE = 3.0  # how long keys are watched otherwise


def horizon_of(claim: float, wait: float | None, *, resumed: bool) -> float:
    """How long this run stays for keys to age."""
    if wait is not None:
        return wait
    return 0.0 if resumed else math.inf if claim <= LONGEST_UNASKED else _GLANCE


class Window:
    def __init__(self, session: Session, claim: float, state: State, file: Path | None, horizon: float) -> None:
        self._session, self._claim, self._state, self._file = session, claim, state, file
        self._horizon = horizon
        self._uncounted: list[tuple[Planted, Action]] = []
        self._this_run: dict[str, Action] = {}  # by key
        self._counted: list[tuple[Tried, Action]] = []
        self._renewed: Action | None = None
        self._over = asyncio.Event()  # replies have shown the end, so older keys need not be waited for
        session.values.reserved |= {int(key.values["amount"]) for key in state.planted}

    @property
    def bracket(self) -> Bracket:
        return bracket_of(self._state.tried, self._claim)

    @property
    def next_due(self) -> float | None:
        if not self._file or self.bracket.settled:
            return None
        return min((key.sent + key.age for key in self._state.planted), default=None)

    def missing_ages(self, most: int | None = None) -> list[float]:
        if self.bracket.settled:
            return []
        waiting = {key.age for key in self._state.planted}
        ages = self.bracket.ages_to_try(math.inf if self._file else self._horizon)
        ages = [age for age in ages if age not in waiting]
        return ages[:: math.ceil(len(ages) / most)] if most and ages else ages

    async def plant(self, ages: list[float]) -> None:
        async def plant(age: float) -> None:
            if (reply := await session.send(action := session.action())).accepted:
                made = session.object_of(reply)
                self._this_run[action.key] = action
                self._state.planted.append(
                    Planted(age=age, values=action.values, sent=reply.sent, answered=reply.answered, made=made)
                )
                self._save()

        session = self._session
        await asyncio.gather(*map(plant, ages))

    async def try_ages(self) -> None:
        """Those that are due, or will be within the horizon."""
        self._over.clear()
        now = time.time()
        old = [key for key in self._state.planted if key.values["id"] not in self._this_run]
        overdue = sorted((key for key in old if key.sent + key.age <= now), key=lambda key: -key.age)
        # Keys that were planted together and missed together are now all of one age, and one of them tells it all.
        for number, key in enumerate(overdue):
            if any(abs(key.sent - other.sent) < 0.02 * (now - key.sent) for other in overdue[:number]):
                self._state.planted.remove(key)
        keys = [key for key in self._state.planted if key.sent + key.age <= now + self._horizon]
        if not keys:
            return
        until = max(key.sent + key.age for key in keys)
        renewing = until > now and not old and not self._renewed
        if renewing:
            self._renewed = self._session.action()
        helpers = [
            self._tell(until),
            *([self._keep_using(min(max(key.age for key in keys), self._horizon))] if renewing else []),
        ]
        await asyncio.gather(*map(self._try, keys), *helpers)

    def count(self) -> None:
        """After effects have been counted."""
        for tried, action in self._counted:
            tried.fate = self._fate(action) or tried.fate  # an effect may have come late
        for key, action in self._uncounted:
            reply = action.exchanges[-1]
            if fate := self._fate(action):
                least, age, most = reply.sent - key.answered, reply.sent - key.sent, reply.answered - key.sent
                self._state.tried.append(
                    tried := Tried(least=least, age=age, most=most, fate=fate, status=reply.status)
                )
                self._counted.append((tried, action))
        self._uncounted = []
        bracket = self.bracket
        wanted = [] if bracket.settled or not self._file else bracket.ages_to_try()
        self._state.planted = [key for key in self._state.planted if key.age in wanted]
        self._save()
        if bracket.gone and bracket.at_least:
            self._session.key_life = min(self._claim, bracket.at_least)

    def read(self) -> Measured:
        bracket, counted = self.bracket, bool(self._session.effects)
        kept, gone = bracket.kept, bracket.gone
        words = [f"{'kept' if counted else 'the reply was replayed'} at {in_words(bracket.at_least)}"] if kept else []
        if gone:
            words.append(f"{gone.fate}{' again' * (gone.fate == 'executed')} at {in_words(gone.most)}")
        said = ", ".join(words) or "no age has been tried"
        if not self._file and self._horizon < self._claim and not gone:
            said += "; older keys need --resume FILE, or --wait"
        told = {id(tried): self._session.evidence(action) for tried, action in self._counted}
        evidence = [
            line
            for one in filter(None, (kept, gone))
            for line in [f"at {in_words(one.age)}: {one.fate}, with {one.status}", *told.get(id(one), [])]
        ]
        standing = bracket.standing if counted or bracket.standing is Standing.BROKEN else Standing.UNVERIFIED
        value = {"at_least": bracket.at_least if counted else 0.0, "at_most": bracket.at_most}
        measured = {"window": Measurement(value, said, evidence, standing=standing)}
        if gone and kept:
            said = f"an expired key is {gone.fate}, with {gone.status}"
            measured["after_window"] = Measurement(gone.fate, said, details={"status": gone.status})
            measured["replay_renews"] = self._renewal(kept, gone)
        elif self._session.spec.claims.replay_renews is not None:
            if gone:
                why = "no key was seen to be kept, so none could be renewed"
            elif bracket.standing is Standing.HOLDS:
                why = "no key expired, so a renewal could not show; claim a `window` as long as keys really last"
            else:
                why = "no key has expired yet; one run must stay past the end of the window, with --wait"
            measured["replay_renews"] = Measurement(None, why)
        return measured

    def _renewal(self, kept: Tried, gone: Tried) -> Measurement:
        session, action = self._session, self._renewed
        if action and len(action.exchanges) > 2 and all(reply.decided for reply in action.exchanges):
            first, *repeats = action.exchanges
            count, age = session.count(action), repeats[-1].sent - first.answered
            if count == 1 and all(map(session.as_a_repeat, repeats)):
                if age > gone.most:
                    said = f"a key in constant use was still kept at {in_words(age)}"
                    return Measurement(True, said, session.evidence(action), bool(session.effects))
            elif count and all(b.answered - a.sent < kept.least for a, b in pairwise(action.exchanges)):
                return Measurement(False, "a key in constant use expired all the same", session.evidence(action))
        return Measurement(None, "no key was kept in use past the end of the window; one run must span it, with --wait")

    def _fate(self, action: Action) -> Fate | None:
        count, reply = self._session.count(action), action.exchanges[-1]
        if count is None:
            return None
        if count > action.owed:  # the first effect of an earlier run's key is not a new one
            return "executed"
        return "kept" if self._session.as_a_repeat(reply) else "rejected" if reply.refused else None

    async def _try(self, key: Planted) -> None:
        if not await self._reaches(key.sent + key.age):
            return
        # Off the books first: after an interrupt, nobody could tell whether the key had been used.
        self._state.planted.remove(key)
        self._save()
        session = self._session
        action = self._this_run.get(str(key.values["id"])) or session.watch(key.values, owed=False, made=key.made)
        await session.send(action)
        self._uncounted.append((key, action))
        if sum(session.objects(action) > action.owed for _, action in self._uncounted) >= 3:
            self._over.set()

    async def _keep_using(self, age: float) -> None:
        assert self._renewed
        first = await self._session.send(self._renewed)
        going, until = first.accepted, first.sent + age
        while going:
            going = await self._reaches(min(until, time.time() + max(0.1, (time.time() - first.sent) * 0.3)))
            going = going and time.time() < until
            await self._session.send(self._renewed)

    async def _tell(self, until: float) -> None:
        began = time.time()
        while (left := until - time.time()) > 1:
            self._session.progress(f"window: {len(self._uncounted)} ages tried, at most {in_words(left)} to go")
            if not await self._reaches(min(until, time.time() + max(2, (until - began) / 20))):
                return

    async def _reaches(self, moment: float) -> bool:
        """By the wall clock, which goes on while a machine sleeps. False if there is no need to wait any more."""
        while (left := moment - time.time()) > 0 and not self._over.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), min(left, 60))
        return left <= 0

    def _save(self) -> None:
        if self._file:
            self._state.save(self._file)
