"""A grant is a capability for one use. Every replay is refused, in words that say not to try again."""

import asyncio
from collections.abc import Iterator

from indoubt import KILL, Action, Answer, Finding, Inconclusive, Replied, Scenario, Story, Subject

scenario = Scenario("grant-single-use", "One use succeeds, and every replay gets `replay_rejected`.", about="grants")

CHANGED = "changed payload"
_AT_ONCE = 32
_DISTINCT = "Answer a replay with a code of its own, which the caller reads as: this is a duplicate, do not retry."


def at_most_one_use(story: Story, replies: list[Replied]) -> Iterator[Finding]:
    """`replies` are to the uses of one grant."""
    uses = [reply for reply in replies if reply.answer is Answer.APPLIED]
    if len(uses) > 1:
        fix = (
            "Consume a grant in one conditional update, committed before it is acted on, and refuse if no row changed."
        )
        yield story.finding("grant_reused", f"One grant was used {len(uses)} times.", *uses[:2], fix=fix)
    for reply in replies:
        # A payload that the grant was not issued for may be refused as such, before anyone asks whether it is spent.
        mismatch = reply.label == CHANGED and reply.answer is Answer.REJECTED
        if reply.answer in (Answer.APPLIED, Answer.REPLAY_REJECTED) or mismatch:
            continue
        if reply.answer is Answer.SILENT and not reply.is_server_error:
            raise story.unreadable(reply)
        message = "A replay of a used grant got an ordinary error, not `replay_rejected`."
        yield story.finding("indistinct", message, *uses[:1], reply, fix=_DISTINCT)


def used_once(story: Story) -> Iterator[Finding]:
    replies = story.replies("consume")
    if any(reply.answer is Answer.APPLIED for reply in replies):
        yield from at_most_one_use(story, replies)
    elif all(reply.answer is Answer.REPLAY_REJECTED for reply in replies):
        message = "A fresh grant was refused as a replay every time, so nobody could use it."
        yield story.finding("lost", message, replies[0], fix="Let exactly one of several callers win the update.")
    else:
        raise Inconclusive("No use of a fresh grant succeeded.", f"reply: {replies[0].text}")


async def use(action: Action) -> None:
    await action.perform("issue", required=True)
    await action.perform("consume")


def payload(subject: Subject) -> list[str]:
    """Another principal, or another name for the grant, would be refused for a reason of its own."""
    naming = {"principal", *({"id"} & set(subject.fields_of("issue", "id")))}
    return [field for field in subject.fields_of("consume", "id") if field not in naming]


@scenario.experiment(used_once)
async def in_sequence(action: Action) -> None:
    await use(action)
    await action.perform("consume", "replay")
    await action.perform("consume", "replay")


@scenario.experiment(used_once, cases=["1", "2", "3"])  # nothing can hold the race open, so it is run more than once
async def at_once_in_burst(action: Action) -> None:
    await action.perform("issue", required=True)
    await action.take_the_floor()
    await asyncio.gather(*(action.perform("consume", "at once", queue=False) for _ in range(_AT_ONCE)))


@scenario.experiment(used_once, needs=(KILL,))
async def after_a_restart(action: Action) -> None:
    await use(action)
    await action.restart()
    await action.perform("consume", "replay")


@scenario.experiment(used_once, cases=payload)
async def with_another(action: Action, field: str) -> None:
    await use(action)
    action.change(field)
    await action.perform("consume", CHANGED)
