"""What the settlement scenarios share. The books are common to all actions, so each takes the floor."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from indoubt import Action, Answer, Books, Finding, Replied, Story

BEFORE, AFTER = "before", "after"
ATOMICALLY = (
    "In one transaction, mark the reservation settled if it was not, add the spend and its ledger row, "
    "and release the reservation."
)


@asynccontextmanager
async def between_balances(action: Action) -> AsyncIterator[None]:
    await action.take_the_floor()
    await action.perform("balance", BEFORE, required=True)
    yield
    await action.perform("balance", AFTER, required=True)


def books_moved(
    story: Story,
    what: str,
    spent: int,
    rows: int,
    reserved: range = range(1),
    *proof: Replied,
    reading: int = -1,
    fix: str = ATOMICALLY,
) -> Iterator[Finding]:
    """Between one pair of readings, the books moved by exactly this much."""
    before, after = story.replies(BEFORE)[reading], story.replies(AFTER)[reading]
    moved = Books.read(after) - Books.read(before)
    if not moved.fits(spent, rows, reserved):
        kept = f"at most {reserved[-1]}" if len(reserved) > 1 else "nothing"
        message = (
            f"After {what} the books moved by {moved}; due were spent {spent:+}, rows {rows:+} and {kept} reserved."
        )
        yield story.finding("missettled", message, before, *proof, after, fix=fix)


def report_success(story: Story, replies: list[Replied]) -> Iterator[Finding]:
    for reply in replies:
        if reply.answer is Answer.APPLIED:
            continue
        if reply.answer is Answer.SILENT and not reply.is_server_error:
            raise story.unreadable(reply)
        message = "A settlement, or a repeat of one, was not answered with success, so its caller cannot know to stop."
        fix = "A settlement is idempotent: answer every repeat with the stored success."
        yield story.finding("misreported", message, reply, fix=fix)
