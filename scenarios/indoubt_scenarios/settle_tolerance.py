"""The amount settled is checked against the amount authorised. No further amount is quietly reserved."""

from collections.abc import Iterator

from indoubt import Action, Answer, Finding, Need, Scenario, Story
from indoubt_scenarios.shared.settling import between_balances, books_moved

scenario = Scenario(
    "settle-tolerance",
    "Up to `tolerance` over the reservation settles; one unit more is rejected and reserves nothing.",
    about="settlements",
    needs=(
        Need("{amount} in `settle`", lambda subject: "amount" in subject.fields_of("settle")),
        Need("`answers.rejected`", lambda subject: Answer.REJECTED in subject.table.answers),
    ),
)

_COMPARE = "Compare the amount with the reservation plus the tolerance, in the transaction that settles."


def amounts(story: Story) -> tuple[int, int]:
    settle = story.asked("settle")
    assert settle
    return story.began.values["amount"], settle.changed["amount"]


def settles(story: Story) -> Iterator[Finding]:
    (reserved, settled), reply = amounts(story), story.answer("settle")
    if reply.answer is Answer.APPLIED:
        yield from books_moved(story, f"settling {settled} against {reserved}", settled, 1, range(1), reply)
    else:
        message = f"Settling {settled} against a reservation of {reserved} is within the tolerance, and was rejected."
        yield story.finding("misreported", message, reply, fix=_COMPARE)


def is_rejected(story: Story) -> Iterator[Finding]:
    (reserved, settled), reply = amounts(story), story.reply("settle")
    assert reply
    # The reservation may be kept or released.
    what = f"an attempt to settle {settled} against {reserved}, which is past the tolerance,"
    yield from books_moved(story, what, 0, 0, range(reserved + 1), reply, fix=_COMPARE)
    if story.answer("settle").answer is Answer.APPLIED:
        yield story.finding("misreported", f"The reply to {what} was a success.", reply, fix=_COMPARE)


async def settle_over(action: Action, excess: int) -> None:
    async with between_balances(action):
        await action.perform("reserve", required=True)
        action.change("amount", action.values["amount"] + excess)
        await action.perform("settle")


@scenario.experiment(settles)
async def at_the_tolerance(action: Action) -> None:
    await settle_over(action, action.subject.settlement.tolerance)


@scenario.experiment(is_rejected)
async def one_unit_past_it(action: Action) -> None:
    await settle_over(action, action.subject.settlement.tolerance + 1)
