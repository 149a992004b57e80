"""What the scenarios share in which a correct service may keep its callers waiting, or be unable to read its record."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager

from indoubt import Finding, Story
from indoubt_scenarios.shared.retrying import ends_well

_MOMENT = 0.5


@asynccontextmanager
async def unhurried() -> AsyncIterator[Callable[[Awaitable[object]], Awaitable[None]]]:
    """Gives a function that waits for a step for a moment only. The end of the block waits for them all."""
    steps: list[asyncio.Future[object]] = []

    async def begin(step: Awaitable[object]) -> None:
        steps.append(asyncio.ensure_future(step))
        await asyncio.wait(steps[-1:], timeout=_MOMENT)

    try:
        yield begin
        await asyncio.gather(*steps)
    finally:
        for step in steps:
            step.cancel()


def ends_true(story: Story) -> Iterator[Finding | str]:
    """Without `resent`: with no sight of the first attempt, a service may say `unknown` before that is over."""
    return (said for said in ends_well(story) if isinstance(said, str) or said.kind != "resent")
