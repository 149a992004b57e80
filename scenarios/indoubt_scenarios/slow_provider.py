"""Keep a call waiting. Leases run out, other callers come, the first one leaves, and work queues up behind it."""

import asyncio
from collections.abc import Iterator

from indoubt import (
    ANSWERS,
    KILL,
    STATUS,
    TOXIPROXY,
    Action,
    Answer,
    Finding,
    Phase,
    Scenario,
    Story,
    Subject,
    World,
    require_quiet,
)
from indoubt_scenarios.shared.retrying import ends_well, retry_if_it_can

scenario = Scenario(
    "slow-provider",
    "While a call is slow, no expired lease, second caller, hang-up or kill leads to a duplicate or to lost work.",
)

SLOW = Phase("slow replies")
QUEUED, AFTERWARDS = "queued behind it", "after the restart"
_QUEUED = 8
_TIME_TO_QUEUE = 0.5  # other experiments' calls are held meanwhile


@scenario.experiment(ends_well, phase=SLOW)
async def slower_than_any_lease(action: Action) -> None:
    async with action.slow_call() as call:
        if action.subject.can_be_retried:
            await call.retry("at once")
        await action.quiet()
        if action.subject.can_be_retried:
            await call.retry("after the lease")
    await action.settle()
    await retry_if_it_can(action)


def callers_that_wait(subject: Subject) -> list[str]:
    return [""] if subject.operation.submit.http and not subject.is_queued else []


@scenario.experiment(ends_well, cases=callers_that_wait, phase=SLOW)
async def the_caller_hangs_up(action: Action) -> None:
    async with action.slow_call() as call:
        await call.hang_up()
        await action.quiet()
    await action.quiet()  # for its claim to lapse
    await retry_if_it_can(action)


def worlds_without_toxiproxy(subject: Subject) -> list[World]:
    """With Toxiproxy, `lost-ack` spends this wait."""
    config = subject.config
    return (
        list(World)
        if config.service.timeout and config.document.gate.toxiproxy and not TOXIPROXY.is_met(subject)
        else []
    )


@scenario.experiment(ends_well, cases=worlds_without_toxiproxy, phase=SLOW)
async def slower_than_the_timeout(action: Action, world: str) -> None:
    async with action.slow_call(world) as call:
        await call.outlast_timeout()
    await retry_if_it_can(action)


def accepted_work_survives(story: Story) -> Iterator[Finding]:
    assert story.kill
    accepted = {one.item: one for one in story.replies(QUEUED) if one.answer is Answer.ACCEPTED}
    for item, reply in {reply.item: reply for reply in story.replies(AFTERWARDS) if reply.item in accepted}.items():
        if not reply.answer.understood:
            raise story.unreadable(reply)
        if reply.answer is Answer.ACCEPTED:
            require_quiet(story, "The queued action is still `accepted`")
        if reply.answer in (Answer.NO_RECORD, Answer.ACCEPTED):
            yield story.finding(
                "lost",
                f"Work that was accepted before the kill was never taken up again: it is `{reply.answer}`.",
                accepted[item],
                reply,
                fix="Queue work in the transaction that accepts it, and take it off only with its outcome.",
            )


def queues(subject: Subject) -> list[str]:
    can_tell = STATUS.is_met(subject) and ANSWERS.is_met(subject) and KILL.is_met(subject)
    return [""] if can_tell and subject.is_queued and subject.operation.submit.http else []


@scenario.experiment(accepted_work_survives, cases=queues)
async def killed_with_work_queued(action: Action) -> None:
    others = [action.sibling() for _ in range(_QUEUED)]
    for other in others:
        await other.prepare()
    submits: list[asyncio.Task[object]] = []

    async def queue_up() -> None:
        submits.extend(asyncio.create_task(other.submit(QUEUED, permits_effect=True)) for other in others)
        await asyncio.wait(submits, timeout=_TIME_TO_QUEUE)

    await action.crash(World.NEVER_ARRIVED, before_kill=queue_up)
    await asyncio.gather(*submits)
    await action.reconnect()
    await action.quiet()
    accepted = {reply.item for reply in action.story.replies(QUEUED) if reply.answer is Answer.ACCEPTED}
    await asyncio.gather(*(other.settle(AFTERWARDS) for item, other in enumerate(others, 1) if item in accepted))
