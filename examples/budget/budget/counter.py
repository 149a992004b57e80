"""The spend counter in Redis, and what it means when that is missing or out of reach."""

import os
from datetime import datetime, timedelta
from typing import NamedTuple

from redis import RedisError
from redis.asyncio import Redis

from budget import clock, db
from budget.refusal import Refusal

STALE_FOR = timedelta(seconds=60)
KEY = f"{db.NAMESPACE}:spent"

# The mark makes it safe to send an event again. INCRBY alone would also turn a lost counter into a low one.
_ADD = """
if redis.call('EXISTS', KEYS[1]) == 0 then return redis.error_reply('the counter is missing') end
for i = 2, #KEYS do
    if redis.call('SET', KEYS[i], 1, 'NX', 'EX', 86400) then redis.call('INCRBY', KEYS[1], ARGV[i - 1]) end
end
return redis.call('GET', KEYS[1])
"""


class Reading(NamedTuple):
    value: int
    at: datetime


_redis = Redis.from_url(os.environ["REDIS_URL"], socket_timeout=1, socket_connect_timeout=1)
_last: Reading | None = None


def last_seen() -> int | None:
    return _last.value if _last else None


async def read() -> int | None:
    """None if it is missing."""
    return _remember(await _redis.get(KEY))


async def for_budget_check() -> int:
    """A missing value fails closed. A stale one fails open, for STALE_FOR."""
    try:
        value = await read()
    except RedisError:
        value = _last.value if _last and clock.now() - _last.at <= STALE_FOR else None
    if value is None:
        raise Refusal(503, "budget_unknown")
    return value


async def add(events: list[db.Row]) -> None:
    marks = [f"{KEY}:{event['reservation']}" for event in events]
    _remember(await _redis.eval(_ADD, 1 + len(marks), KEY, *marks, *(event["amount"] for event in events)))


async def replace(value: int) -> None:
    await _redis.set(KEY, value)
    _remember(value)


async def reset() -> None:
    await _redis.delete(KEY, *[mark async for mark in _redis.scan_iter(f"{KEY}:*", count=1000)])
    await replace(0)


def _remember(value: bytes | int | None) -> int | None:
    global _last
    _last = None if value is None else Reading(int(value), clock.now())
    return last_seen()
