"""Take the service's own store away. What cannot be recorded must not be sent, nor be sent again."""

from collections.abc import Awaitable, Callable, Iterator

from indoubt import KILL, TOXIPROXY, Action, Finding, Need, Phase, Scenario, Story, Subject, outcome
from indoubt_scenarios.shared.retrying import ONLINE, retry_if_it_can
from indoubt_scenarios.shared.unhurried import ends_true, unhurried


def stores(subject: Subject) -> list[str]:
    """One that the service reaches some other way cannot be cut off."""
    given = subject.config.placeholders
    return [name for name in subject.config.stores if f"{name}.url" in given or f"{name}.port" in given]


scenario = Scenario(
    "failing-store",
    "While the service's own store is away, nothing is done twice and no answer is false.",
    needs=(TOXIPROXY,),
    only_with=Need(
        "a store under [stores]", lambda subject: stores(subject) and subject.config.document.gate.toxiproxy
    ),
)

STORE_FAILS = Phase("a store fails", one_by_one=True)
AWAY = "while the store is away"


def is_recorded_once(story: Story) -> Iterator[Finding | str]:
    yield from ends_true(story)
    if not story.reply(ONLINE):
        yield from outcome(story)


async def keep_triggering(action: Action, begin: Callable[[Awaitable[object]], Awaitable[None]]) -> None:
    """By the caller's retries, and by the service's own timers."""
    for _ in range(2 * action.subject.can_be_retried):
        await begin(action.retry(AWAY))
    await action.quiet()
    if action.subject.can_be_retried:
        await begin(action.retry(AWAY))


async def come_back(action: Action) -> None:
    """A service may have died with its store, or lost a worker or its connections for good. That is no finding."""
    if KILL.is_met(action.subject):
        await action.restart()
    await action.callbacks.deliver()  # a provider keeps trying for longer than the outage


@scenario.experiment(is_recorded_once, cases=stores, phase=STORE_FAILS)
async def submitted_without(action: Action, store: str) -> None:
    async with unhurried() as begin:
        async with action.stores.outage(store):
            await begin(action.submit())
            await keep_triggering(action, begin)
        await come_back(action)
    await retry_if_it_can(action)


@scenario.experiment(is_recorded_once, cases=stores, phase=STORE_FAILS)
async def acked_without(action: Action, store: str) -> None:
    async with unhurried() as begin:
        async with action.slow_call() as call, action.stores.outage(store):
            call.release()
            await keep_triggering(action, begin)
        await come_back(action)
    await retry_if_it_can(action)
