"""The longest key that is accepted, and whether all of it counts."""

import asyncio
import secrets
import uuid
from collections.abc import Awaitable, Callable, Iterable

from indoubt.config.placeholders import fill
from indoubt.config.probe import LONGEST_KEY
from indoubt.probing.results import Measured, Measurement, Reading
from indoubt.probing.session import Action, Session

POINTS, ROUNDS = 7, 5  # enough to find any length up to the longest
_UUID = 36
_USUAL_LIMITS = (64, 65, 128, 255, 256, 257, LONGEST_KEY)

Test = Callable[[list[int]], Awaitable[list[bool | None]]]


async def _last_true(low: int, high: int, test: Test, first: Iterable[int] = ()) -> int | None:
    """`low` is known to pass and `high` to fail. Several points are tried at a time."""
    points = [point for point in first if low < point < high]
    while high - low > 1:
        points = points or sorted({low + -(-(high - low) * part // (POINTS + 1)) for part in range(1, POINTS + 1)})
        points = [point for point in points if point < high]
        passed = dict(zip(points, await test(points), strict=True))
        high = min((point for point in points if passed[point] is False), default=high)
        low = max((point for point in points if passed[point] and point < high), default=low)
        if any(low < point < high for point in points):
            return None
        points = []
    return low


class KeyLength:
    def __init__(self, session: Session) -> None:
        self._session = session
        template = session.target.key_place[2]
        filled = fill(template, session.target.values | session.values.fresh() | {"id": "\0"}).strip('"')
        self._before, self._around = filled.index("\0"), len(filled) - 1  # what the config puts around {id}
        self._longest = self.shortest = _UUID + self._around
        self._tried: dict[int, Action] = {}

    async def measure(self) -> Reading:
        session = self._session
        found = await _last_true(self.shortest, LONGEST_KEY + 1, self._accepts, _USUAL_LIMITS)
        self._longest = found or self.shortest
        twins = await self._twin_keys(self._longest - self._around)
        await session.send(repeated := session.action(self._key(self._longest)))
        await session.send(repeated)

        def read() -> Measured:
            length = Measurement(None, "a long key got no clear answer")
            if found:
                refusal = self._tried.get(found + 1)
                status = refusal.exchanges[-1].status if refusal else None
                said = f"{found} characters; one more gets {status}" if refusal else f"{found} characters, or more"
                evidence = [session.sender.describe(refusal.exchanges[-1])] if refusal else []
                length = Measurement(found, said, evidence, details={"status": status})
            if (session.count(repeated) or 0) > 1 and not session.outlived(repeated):
                said = f"a key of {self._longest} characters is accepted, and its repeat executed"
                length = Measurement(None, said, session.evidence(repeated))
            if (distinct := self._distinct(twins)) is None:
                return {"key_length": length, "truncates_keys": Measurement(None, "the outcome was not clear")}
            said = f"two keys that differ only in character {self._longest} count as {'two' if distinct else 'one'}"
            return {"key_length": length, "truncates_keys": Measurement(not distinct, said, session.evidence(twins))}

        return read

    async def find_cut(self, truncated: Measurement) -> Measurement:
        """How much of a key counts. Each round needs a count of its own."""

        async def counts(places: list[int]) -> list[bool | None]:
            twins = await asyncio.gather(*map(self._twin_keys, places))
            await self._session.settle()
            return [self._distinct(action) for action in twins]

        kept = await _last_true(0, self._longest - self._around, counts)
        if kept is None:
            return truncated
        kept += self._before
        said = f"only the first {kept} characters count: a second action under a like key is lost"
        return Measurement(True, said, truncated.evidence, details={"at": kept})

    def _key(self, length: int) -> str:
        return (str(uuid.uuid4()) + secrets.token_hex(length))[: length - self._around]

    async def _accepts(self, lengths: list[int]) -> list[bool | None]:
        async def accepts(length: int) -> bool | None:
            for _ in range(2):  # a server error that comes twice is the provider's way to refuse
                action = self._tried[length] = self._session.action(self._key(length))
                if (reply := await self._session.send(action)).decided:
                    return reply.accepted
            return False if reply.status == 500 else None

        return await asyncio.gather(*map(accepts, lengths))

    async def _twin_keys(self, place: int) -> Action:
        """One payload under two keys that differ in one character."""
        action = self._session.action(key := self._key(self._longest))
        await self._session.send(action)
        await self._session.send(action, key=key[: place - 1] + ("a" if key[place - 1] != "a" else "b") + key[place:])
        return action

    def _distinct(self, twins: Action) -> bool | None:
        count, (first, second) = self._session.count(twins), twins.exchanges
        if count == 2:
            return None if self._session.outlived(twins) else True
        return False if count == 1 and first.accepted and second.decided else None
