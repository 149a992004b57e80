"""Read the service's balance around an action in trouble. A clean twin shows how it should have moved."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from decimal import Decimal, InvalidOperation

from indoubt import (
    ANSWERS,
    KILL,
    WEBHOOK,
    Action,
    Finding,
    Inconclusive,
    Moot,
    Need,
    Phase,
    Replied,
    Scenario,
    Story,
    Subject,
    require_quiet,
)
from indoubt_scenarios import pending
from indoubt_scenarios.shared.following_up import redeliver
from indoubt_scenarios.shared.retrying import retry_if_it_can
from indoubt_scenarios.slow_provider import callers_that_wait

scenario = Scenario(
    "true-balance",
    "After any trouble, a decided action moves the balance as a clean one does, or not at all if nothing was made.",
    needs=(ANSWERS,),
    only_with=Need("a `balance` step", lambda subject: subject.operation.balance),
)

BALANCE = Phase("the balance is read", one_by_one=True)
BEFORE, AFTER, DECIDED = "before", "after", "once the trouble is over"
CLEAN, TROUBLED, CLEAN_AGAIN = range(3)  # the items: the action itself, and its siblings
_FLOAT_NOISE = 6  # decimal places
_FIX = (
    "Let the sweep, the reply, the retry and the callback all settle through one conditional update of the action's "
    "state, in the transaction that moves the balance."
)

Movement = dict[str, Decimal]


def readings(story: Story, item: int) -> tuple[Replied, Replied]:
    replies = [reply for reply in story.replies("balance") if reply.item == item]
    return replies[0], replies[-1]


def movement(story: Story, item: int) -> Movement:
    before, after = readings(story, item)
    return {
        name: round(figure(story, after, name) - figure(story, before, name), _FLOAT_NOISE) for name in before.captured
    }


def figure(story: Story, reply: Replied, name: str) -> Decimal:
    with suppress(InvalidOperation):
        if (number := Decimal(str(reply.captured[name]))).is_finite():
            return number
    reason = f"`operations.{story.began.operation}.balance.capture.{name}` is not a number. Change that entry."
    raise Inconclusive(reason, f"reply: {reply.text}")


def in_words(moved: Movement) -> str:
    return ", ".join(f"{name} {number.normalize():+f}" for name, number in moved.items())


def last_word(story: Story) -> Replied | None:
    said = [reply for reply in story.replies("submit", "retry", "status") if reply.item == TROUBLED]
    return next(reversed(said), None)


def made(story: Story, item: int) -> int:
    """The twins have one amount, so only their place in time tells their effects apart."""
    before, after = readings(story, item)
    return sum(before.seq < effect.seq < after.seq for effect in story.effects)


def due(story: Story) -> Movement | None:
    """None while a hold may rightly stay in place, or where the ledger has a part or a duplicate to account for."""
    word, clean = last_word(story), movement(story, CLEAN)
    if not (word and word.answer.decided):
        return None
    return {0: dict.fromkeys(clean, Decimal()), made(story, CLEAN): clean}.get(made(story, TROUBLED))


def is_off(story: Story) -> bool:
    return due(story) not in (None, movement(story, TROUBLED))


def moved_as_a_clean_one(story: Story) -> Iterator[Finding]:
    if due(story) is None:
        raise Moot(f"Not judged: {story.began.experiment}, which did not end decided with one effect or none.")
    if not is_off(story):
        return
    clean, again, moved = (in_words(movement(story, item)) for item in (CLEAN, CLEAN_AGAIN, TROUBLED))
    if clean != again:
        raise Inconclusive(f"Two clean actions of one amount moved `balance` differently: {clean}, and then {again}.")
    require_quiet(story, f"The balance moved by {moved}")
    noun = story.expected.kind
    message = (
        f"For one {noun} the balance moved by {moved}, and for a clean one of the same amount by {clean}."
        if made(story, TROUBLED)
        else f"The provider made no {noun}, yet the balance moved by {moved}."
    )
    yield story.finding("unbalanced", message, *readings(story, TROUBLED), last_word(story), fix=_FIX)


async def twin_of(action: Action) -> Action:
    twin = action.sibling()
    twin.change("amount", action.values["amount"])
    await twin.prepare()
    if action.subject.prepare_lingers:
        await action.quiet()
    return twin


async def run_clean(one: Action, *, permits_effect: bool) -> None:
    await one.perform("balance", BEFORE, required=True)
    await one.submit(permits_effect=permits_effect)
    await one.complete()
    await one.quiet()
    await one.perform("balance", AFTER, required=True)


async def read_after(twin: Action) -> None:
    await twin.quiet()
    await twin.settle(DECIDED)
    await twin.perform("balance", AFTER, required=True)


@asynccontextmanager
async def beside_a_clean_one(action: Action) -> AsyncIterator[Action]:
    """Gives the twin that is to meet the trouble."""
    await run_clean(action, permits_effect=False)
    if not (made(action.story, CLEAN) and any(movement(action.story, CLEAN).values())):
        entry = f"operations.{action.subject.name}.balance"
        reason = f"A clean action moved none of the numbers that `{entry}` captures. Change that entry."
        raise Inconclusive(reason, f"reply: {readings(action.story, CLEAN)[1].text}")
    twin = await twin_of(action)
    await twin.perform("balance", BEFORE, required=True, permits_effect=True)  # the faults send their own `submit`
    yield twin
    await read_after(twin)
    if is_off(action.story):  # it may have been decided only just now
        await read_after(twin)
    if is_off(action.story):  # a price may depend on what went before
        await run_clean(await twin_of(action), permits_effect=True)


@scenario.experiment(moved_as_a_clean_one, phase=BALANCE)
async def a_reply_held_past_the_sweep(action: Action) -> None:
    async with beside_a_clean_one(action) as twin, twin.slow_call():
        await twin.quiet()


@scenario.experiment(moved_as_a_clean_one, phase=BALANCE)
async def a_lost_reply(action: Action) -> None:
    async with beside_a_clean_one(action) as twin:
        await twin.submit_and_lose_acks()
        await retry_if_it_can(twin)


@scenario.experiment(moved_as_a_clean_one, phase=BALANCE)
async def a_decline_and_a_retry(action: Action) -> None:
    async with beside_a_clean_one(action) as twin:
        await twin.submit_and_decline()
        await twin.settle()
        twin.lift_faults()
        await retry_if_it_can(twin)


@scenario.experiment(moved_as_a_clean_one, cases=callers_that_wait, phase=BALANCE)
async def a_caller_that_hangs_up(action: Action) -> None:
    async with beside_a_clean_one(action) as twin:
        async with twin.slow_call() as call:
            await call.hang_up()
        await twin.quiet()
        await retry_if_it_can(twin)


@scenario.experiment(moved_as_a_clean_one, needs=(WEBHOOK,), phase=BALANCE)
async def repeated_callbacks(action: Action) -> None:
    async with beside_a_clean_one(action) as twin:
        await twin.submit()
        await twin.callbacks.deliver(reverse=True, copies=4)  # the newest first, before it has come by itself
        await twin.complete()
        if not await twin.callbacks.deliver():
            raise Moot("Not tried: repeated callbacks, as the provider sends none for this action.")
        if KILL.is_met(action.subject):
            await twin.restart()
            await twin.callbacks.deliver()


def where_pending(subject: Subject) -> list[str]:
    return [""] if WEBHOOK.is_met(subject) and pending.scenario.concerns(subject) else []


@scenario.experiment(moved_as_a_clean_one, cases=where_pending, phase=BALANCE)
async def stale_news_of_a_pending_payment(action: Action) -> None:
    async with beside_a_clean_one(action) as twin:
        twin.callbacks.withhold(action.subject.effects[0].kind)
        async with twin.pending(succeeds=True):
            pass
        await twin.callbacks.deliver(reverse=True)
        await redeliver(twin)
