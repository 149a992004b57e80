"""An idle reservation is given back once, whatever comes for it later."""

from collections.abc import Iterator

from budget_pack.settings import RESERVED, number, setting
from budget_pack.windows import INSIDE, OUTSIDE, require_in_time, to_just_inside, to_just_outside
from indoubt import CLOCK, Action, Answer, Books, Finding, Scenario, Story

scenario = Scenario(
    "idle-reclaim",
    "An idle reservation is reclaimed once, on time, and a late settle does not count twice.",
    needs=(CLOCK, RESERVED, number("reclaim_seconds")),
    about="settlements",
)

START, TWO_HELD, SWEPT_AGAIN, SETTLED = "at the start", "with a second held", "after another sweep", "after settling"


def reclaimed_once(story: Story) -> Iterator[Finding]:
    amount = story.began.values["amount"]
    start, inside, two_held, outside, again, settled = story.replies("balance")

    if (Books.read(inside) - Books.read(start)).reserved != amount:
        require_in_time(story, story.replies("reserve")[0], inside)
        message = "A reservation was reclaimed before it had been idle for the stated time."
        yield story.finding("expired_early", message, start, inside, fix="Reclaim only after the stated time.")
        return
    if (Books.read(outside) - Books.read(two_held)).reserved == 0:
        message = "A reservation was still held after it had been idle for the stated time."
        yield story.finding("outlived", message, two_held, outside, fix="Release idle reservations in a sweep.")
        return
    for reading in (outside, again):
        moved = Books.read(reading) - Books.read(two_held)
        if (moved.spent, moved.reserved) != (0, -amount):
            message = f"Reclaiming a reservation of {amount} moved the books by {moved}."
            fix = "Mark a reservation reclaimed in the transaction that releases it."
            yield story.finding("missettled", message, two_held, reading, fix=fix)
            return

    late = story.replies("settle")
    if unreadable := [reply for reply in late if not reply.answer.understood]:
        raise story.unreadable(unreadable[0])
    times = int(any(reply.answer is Answer.APPLIED for reply in late))  # it may be refused, or be taken once
    if not (moved := Books.read(settled) - Books.read(again)).fits(times * amount, times):
        message = f"A late settle of {amount} and its repeat moved the books by {moved}."
        fix = "Settle a reclaimed reservation at most once, and do not release it again."
        yield story.finding("missettled", message, again, *late, settled, fix=fix)


@scenario.experiment(reclaimed_once, alone=True)
async def left_idle(action: Action) -> None:
    window = setting(action, "reclaim_seconds")
    await action.perform("balance", START, required=True)
    await action.perform("reserve", required=True)
    await to_just_inside(action, window)
    await action.quiet()
    await action.perform("balance", INSIDE, required=True)

    # A service that stops `reserved` at zero would hide a second release, were nothing else held.
    await action.sibling().perform("reserve", required=True)
    await action.perform("balance", TWO_HELD, required=True)
    await to_just_outside(action, window)
    for label in (OUTSIDE, SWEPT_AGAIN):
        await action.quiet()
        await action.perform("balance", label, required=True)

    await action.perform("settle", "late")
    await action.perform("settle", "late")
    await action.perform("balance", SETTLED, required=True)
