"""Killed at any commit of `settle`, the books move together or not at all, and a repeat settles once."""

from collections.abc import Callable, Iterator
from functools import partial

from indoubt import COMMITS, KILL, Action, Answer, Books, Finding, Interrupted, Scenario, Story, require_quiet
from indoubt_scenarios.shared.settling import AFTER, ATOMICALLY, BEFORE, between_balances, books_moved, report_success
from indoubt_scenarios.shared.sweeping import acted_once_each, kills, replies_around, under

scenario = Scenario(
    "settle-under-kill",
    "Killed at each commit of `settle`, spend, row and release move together, and a repeat settles once.",
    needs=(KILL, COMMITS),
    about="settlements",
)

RESERVED, KILLED, RESTARTED, REPEAT = "reserved", "killed", "after the restart", "repeat"
UNRESERVED, LEFT_IDLE = "before an idle reservation", "after an idle reservation"


def moved(story: Story, kill: Interrupted, until: str, since: str = BEFORE) -> Books:
    return Books.read(replies_around(story, kill, until)[-1]) - Books.read(replies_around(story, kill, since)[-1])


def is_whole(story: Story, kill: Interrupted) -> bool:
    """All of the settlement is in the books, or none of it."""
    if moved(story, kill, RESTARTED).fits(kill.values["amount"], 1) or moved(story, kill, RESTARTED, RESERVED).fits(
        0, 0
    ):
        return True
    # A release alone is no part of the settlement if the service also takes back a reservation that nobody settles.
    reclaims = replies_around(story, kill, LEFT_IDLE) and moved(story, kill, LEFT_IDLE, UNRESERVED).fits(0, 0)
    return bool(reclaims) and moved(story, kill, RESTARTED).fits(0, 0)


def findings_of(story: Story, kill: Interrupted) -> Iterator[Finding]:
    amount = kill.values["amount"]
    before, restarted, after = (replies_around(story, kill, label)[-1] for label in (BEFORE, RESTARTED, AFTER))
    if not is_whole(story, kill):
        require_quiet(story, "After a kill only part of a settlement is in the books")
        message = (
            f"Only part of a settlement of {amount} is in the books, which moved by {moved(story, kill, RESTARTED)}."
        )
        yield story.finding("missettled", message, before, restarted, fix=ATOMICALLY)
    elif not (books := moved(story, kill, AFTER)).fits(amount, 1):
        message = f"After a killed settlement of {amount} and its repeat, the books moved by {books}."
        yield story.finding("missettled", message, before, *replies_around(story, kill, REPEAT), after, fix=ATOMICALLY)
    yield from report_success(story, replies_around(story, kill, REPEAT)[-1:])


def settled_whole(story: Story) -> Iterator[Finding]:
    yield from acted_once_each(story)
    for kill in kills(story):
        if found := list(findings_of(story, kill)):
            yield from (under(story, kill, finding) for finding in found)
            return
    yield from books_moved(story, "a last quiet period", 0, 0)


async def read_books(each: Action, label: str, is_right: Callable[[], bool]) -> None:
    """The service may take its quiet period to finish what the kill interrupted."""
    await each.perform("balance", label, required=True)
    if not is_right():
        await each.quiet()
        await each.perform("balance", label, required=True)


async def repeat_and_read(each: Action, kill: Interrupted) -> None:
    await read_books(each, RESTARTED, lambda: is_whole(each.story, kill))
    if (await each.perform("settle", REPEAT)).answer is not Answer.APPLIED:
        await each.quiet()
        await each.perform("settle", REPEAT)
    await read_books(each, AFTER, lambda: moved(each.story, kill, AFTER).fits(kill.values["amount"], 1))
    if not is_whole(each.story, kill) and moved(each.story, kill, RESTARTED).fits(0, 0):
        await each.perform("balance", UNRESERVED, required=True)
        await each.sibling().perform("reserve", required=True)
        await each.restart()
        await each.quiet()
        await each.perform("balance", LEFT_IDLE, required=True)


@scenario.experiment(settled_whole, alone=True)
async def killed_at_each_commit(action: Action) -> None:
    async for each in action.commits.sweep():
        await each.perform("balance", BEFORE, required=True)
        await each.perform("reserve", required=True)
        await each.perform("balance", RESERVED, required=True)
        permits = bool(kills(action.story))
        kill = await action.commits.kill_during(partial(each.perform, "settle", KILLED, permits_effect=permits))
        await repeat_and_read(each, kill)
        if not is_whole(action.story, kill):
            return  # what is left half done could move the books under the next point
    async with between_balances(action):
        await action.quiet()
