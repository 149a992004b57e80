"""Bounded waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable


async def poll(condition: Callable[[], bool | Awaitable[bool]], limit: float, pause: float = 0.005) -> bool:
    """Whether `condition` came true within `limit` seconds. It is tried at least once."""
    began = time.monotonic()
    while True:
        expired = time.monotonic() - began >= limit
        met = condition()
        if met if isinstance(met, bool) else await met:
            return True
        if expired:
            return False
        # Long waits poll less often, and overshoot by no more than a few percent.
        await asyncio.sleep(max(pause, min(pause * 10, (time.monotonic() - began) / 100)))
