"""Run two instances on the same data. Only one may act, and one that fell behind must not undo the other's work."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack

from indoubt import Action, Answer, Finding, Need, Phase, Scenario, Story, Subject, World, false_claim
from indoubt_scenarios.shared.retrying import retry_if_it_can
from indoubt_scenarios.shared.unhurried import ends_true, unhurried

scenario = Scenario(
    "second-instance",
    "Two instances never both act, and one that was paused past its lease does not overwrite the other's result.",
    only_with=Need("`service.instances = 2`", lambda subject: subject.config.service.instances > 1),
)

BOTH, PAUSED = Phase("two instances"), Phase("an instance is paused")
SECOND, RESUMED = "at the second instance", "after the first went on"
_AT_EACH = 4


def bursts(subject: Subject) -> list[str]:
    """Nothing can hold the race for the claim open, so it is run more than once."""
    return ["1", "2", "3"] if subject.can_be_retried else []


async def ask_again(other: Action) -> None:
    """By every way in that the config knows."""
    retries = [other.retry(SECOND)] if other.subject.can_be_retried else []
    await asyncio.gather(*retries, other.recover(SECOND))


@scenario.experiment(ends_true, phase=BOTH)
async def asked_while_the_other_waits(action: Action) -> None:
    async with action.second_instance() as other:
        async with unhurried() as begin, action.slow_call():
            await begin(ask_again(other))
            if action.subject.is_queued or not action.subject.can_be_retried:
                await action.quiet()  # for the other's worker to come upon it
        await action.settle()
        await action.quiet()  # the second instance is not to be stopped in the middle of its work


@scenario.experiment(ends_true, cases=bursts, phase=BOTH)
async def at_both_in_burst(action: Action) -> None:
    async with action.second_instance() as other:
        step = "retry" if action.subject.operation.retry else "submit"
        if step == "retry":  # `submit` itself may have no key
            await action.submit()
        callers = {"at the first instance": action, SECOND: other}
        await asyncio.gather(
            *(one.perform(step, where, queue=False) for _ in range(_AT_EACH) for where, one in callers.items())
        )
        await action.settle()
        await action.quiet()


def keeps_the_newer_result(story: Story) -> Iterator[Finding | str]:
    readings = story.replies("status")
    done = next((one for one in story.replies(SECOND) if one.answer is Answer.APPLIED), None)
    resumed = next((one for one in reversed(readings) if one.label == RESUMED), None)
    if done and resumed and story.effects and resumed.answer.understood and resumed.answer is not Answer.APPLIED:
        yield story.finding(
            "misreported",
            f"The second instance had the action `applied`. Once the paused one went on, it was `{resumed.answer}`.",
            done,
            resumed,
            fix="Write an outcome only if the row is still that attempt's: compare a lease token, or the state.",
        )
    yield from false_claim(story, resumed)
    yield from ends_true(story)


@scenario.experiment(keeps_the_newer_result, cases=World, phase=PAUSED)
async def paused_past_its_lease(action: Action, world: str) -> None:
    """The second starts only now, so the held call is surely the first one's."""
    async with AsyncExitStack() as second:
        async with unhurried() as begin, action.slow_call(world), action.paused():
            action.lift_faults()  # its call stays held, and the other instance's get through
            other = await second.enter_async_context(action.second_instance())
            await action.quiet()
            await begin(ask_again(other))
            await action.quiet()
            await begin(other.settle(SECOND))
        await action.quiet()
        await action.settle(RESUMED)
        await retry_if_it_can(action)
        await action.settle()
        await action.quiet()
