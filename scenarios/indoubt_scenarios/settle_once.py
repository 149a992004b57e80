"""Money that is already spent is settled once however often it is reported, and every report succeeds."""

import asyncio
from collections.abc import Iterator

from indoubt import KILL, Action, Finding, Scenario, Story
from indoubt_scenarios.shared.settling import BEFORE, between_balances, books_moved, report_success

scenario = Scenario(
    "settle-once", "Repeats of a settlement move the books once, and each reports success.", about="settlements"
)

HUNG_UP = "reply lost"
_AT_ONCE = 32


def settled_once(story: Story) -> Iterator[Finding]:
    replies = [reply for reply in story.replies("settle") if reply.label != HUNG_UP]
    yield from books_moved(story, "one settlement and its repeats", story.began.values["amount"], 1, reading=0)
    if len(story.replies(BEFORE)) > 1:
        yield from books_moved(story, "a repeat that followed a restart", 0, 0)
    yield from report_success(story, replies)


@scenario.experiment(settled_once)
async def in_sequence(action: Action) -> None:
    async with between_balances(action):
        await action.perform("reserve", required=True)
        for _ in range(3):
            await action.perform("settle")


@scenario.experiment(settled_once, cases=["1", "2", "3"])  # nothing can hold the race open, so it is run more than once
async def at_once_in_burst(action: Action) -> None:
    async with between_balances(action):
        await action.perform("reserve", required=True)
        await asyncio.gather(*(action.perform("settle", "at once", queue=False) for _ in range(_AT_ONCE)))


@scenario.experiment(settled_once)
async def after_a_lost_reply(action: Action) -> None:
    async with between_balances(action):
        await action.perform("reserve", required=True)
        await action.perform("settle", HUNG_UP, hang_up=True)
        await action.perform("settle")
        await action.perform("settle")


@scenario.experiment(settled_once, needs=(KILL,))
async def after_a_restart(action: Action) -> None:
    async with between_balances(action):
        await action.perform("reserve", required=True)
        await action.perform("settle")
    await action.restart()
    async with between_balances(action):
        await action.perform("settle")


def both_count(story: Story) -> Iterator[Finding]:
    yield from books_moved(story, "two settlements of one amount", 2 * story.began.values["amount"], 2)


@scenario.experiment(both_count)
async def two_of_one_amount(action: Action) -> None:
    twin = action.sibling()
    twin.change("amount", action.values["amount"])
    async with between_balances(action):
        for one in (action, twin):
            await one.perform("reserve", required=True)
            await one.perform("settle", required=True, permits_effect=True)
