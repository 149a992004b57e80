"""A thousand settlements of every sort, many at a time. The books must balance at the end."""

import asyncio
import random
from collections.abc import Iterator

from indoubt import Action, Answer, Asked, Finding, Inconclusive, Replied, Scenario, Story, only
from indoubt_scenarios.shared.settling import between_balances, books_moved

scenario = Scenario("settle-hammer", "1,000 mixed settlements keep the books balanced.", about="settlements")

_SETTLEMENTS = 1000
_CALLERS = 16
_SMALLEST, _LARGEST = 5, 40  # small, so that a thousand fit in a modest budget


def balanced(story: Story) -> Iterator[Finding | str]:
    amounts = {step.seq: step.changed.get("amount") for step in only(Asked, story.events)}
    reserved = {reply.item: amounts[reply.asked] or 0 for reply in story.replies("reserve") if reply.succeeded}
    by_item: dict[int, list[Replied]] = {}
    for reply in story.replies("settle"):
        by_item.setdefault(reply.item, []).append(reply)
    settled: dict[int, int] = {}
    for item, replies in by_item.items():
        if any(reply.answer is Answer.APPLIED for reply in replies):
            settled[item] = next(filter(None, (amounts[reply.asked] for reply in replies)))
        elif unreadable := [reply for reply in replies if not reply.answer.understood]:
            raise story.unreadable(unreadable[-1])  # it may have settled, so no total is certain
    if not settled:
        raise Inconclusive("Nothing could be reserved and settled.", f"reply: {story.replies('reserve')[0].text}")
    still_reserved = sum(amount for item, amount in reserved.items() if item not in settled)
    yield from books_moved(
        story, f"{len(settled):,} settlements", sum(settled.values()), len(settled), range(still_reserved + 1)
    )
    if len(reserved) < _SETTLEMENTS:
        yield f"The service granted {len(reserved):,} of {_SETTLEMENTS:,} reservations, so only those were settled."


async def settle_one(action: Action, dice: random.Random) -> None:
    amount, tolerance = dice.randint(_SMALLEST, _LARGEST), action.subject.settlement.tolerance
    action.change("amount", amount)
    if not (await action.perform("reserve", queue=False)).succeeded:
        return
    can_differ = "amount" in action.subject.fields_of("settle") and Answer.REJECTED in action.subject.table.answers
    action.change("amount", amount + can_differ * dice.choice([0, 0, 0, 0, -3, tolerance, tolerance + 1]))
    copies = dice.choice([1, 1, 1, 2, 3])
    replies = await asyncio.gather(*(action.perform("settle", queue=False) for _ in range(copies)))
    for _ in range(3):  # as a caller would, after an error under load
        if not any(reply.answer.understood for reply in replies):
            replies = [await action.perform("settle", queue=False)]


@scenario.experiment(balanced)
async def hammered(action: Action) -> None:
    dice, left = random.Random(0), iter(range(_SETTLEMENTS))

    async def caller() -> None:
        for _ in left:
            await settle_one(action.sibling(), dice)

    async with between_balances(action):
        await asyncio.gather(*(caller() for _ in range(_CALLERS)))
