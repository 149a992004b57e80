"""A provider promises only that each callback comes at least once: not when, not in what order, and not once only."""

from collections.abc import Callable, Iterable, Iterator

from indoubt import (
    ANSWERS,
    COMMITS,
    KILL,
    STATUS,
    WEBHOOK,
    Action,
    CalledBack,
    Finding,
    Moot,
    Scenario,
    Story,
    Unanswerable,
    false_claim,
    only,
)
from indoubt_scenarios.callbacks import failing_handler, late_success
from indoubt_scenarios.shared.following_up import ends_true, follow_ups_are_made, paid_once, redeliver
from indoubt_scenarios.shared.retrying import further_effects

scenario = Scenario(
    "callbacks",
    "Callbacks that are early, late, stale, reordered, repeated or interrupted cause no wrong state or follow-up.",
    only_with=WEBHOOK,
)

Check = Callable[[Story], Iterable[Finding | str]]
BEFORE = "before the stale callback"
_COPIES = 4
_MATCH = (
    "Match a callback by a reference of your own that is saved before the call, or keep it until the reply is stored. "
    "Let the reply's write leave a final state alone."
)
_ORDER = "Tie each callback to its attempt, and let none move a paid action back."
_ONCE = "Record an event's id in the transaction that acts on it, and answer a repeat with a 2xx."


def once_delivered(check: Check) -> Check:
    """A callback that was never made, or that no handler read, proves nothing."""

    def checked(story: Story) -> Iterable[Finding | str]:
        if not story.callbacks:
            raise Moot("The provider makes no callback for this operation.")
        provider = story.callbacks[0].provider
        if not any(one.was_taken and one.provider == provider for one in only(CalledBack, story.history.events)):
            reply = story.callbacks[-1].status or "no reply"
            entry = f"providers.{provider}.webhook"
            raise Unanswerable(f"The service took no callback: it gave {reply}. Check `{entry}` and its secret.")
        return check(story)

    return checked


def is_matched(story: Story) -> Iterator[Finding | str]:
    yield from ends_true(story, "After a callback that came before the reply", _MATCH)
    yield from follow_ups_are_made(story, _MATCH, in_doubt=False)


@scenario.experiment(once_delivered(is_matched))
async def before_the_reply(action: Action) -> None:
    await action.submit_with_early_callbacks()
    await redeliver(action)


def is_at_least_not_false(story: Story) -> Iterator[Finding | str]:
    """With no reply, an unknown is honest: what becomes of one is for the other scenarios."""
    yield from false_claim(story, story.final)
    if story.final and story.final.answer.undecided:
        yield (
            f"Advice: after an early success callback and a lost reply, the action is left `{story.final.answer}`. "
            "Match callbacks by a reference of your own, and spare an operator the work."
        )


@scenario.experiment(once_delivered(is_at_least_not_false), needs=(STATUS, ANSWERS))
async def before_a_reply_that_is_lost(action: Action) -> None:
    await action.submit_with_early_callbacks(lose_reply=True)
    await redeliver(action)


def order_does_not_matter(story: Story) -> Iterator[Finding | str]:
    yield from ends_true(story, "After its callbacks came in reverse order", _ORDER)
    yield from follow_ups_are_made(story, _ORDER, in_doubt=False)


@scenario.experiment(once_delivered(order_does_not_matter))
async def in_reverse_order(action: Action) -> None:
    await action.submit_without_callbacks()
    await action.callbacks.deliver(reverse=True)
    await redeliver(action)


def the_newer_result_stands(story: Story) -> Iterator[Finding | str]:
    yield from paid_once(story)
    if not story.effects:
        yield "Not tried: a stale decline after a success, as the service made no second attempt that was paid."
    yield from ends_true(story, "After the late callback of a declined attempt", _ORDER, story.reply(BEFORE))


@scenario.experiment(once_delivered(the_newer_result_stands), needs=(STATUS, ANSWERS))
async def stale_news_of_a_decline(action: Action) -> None:
    """Each step permits an effect, since a service may write to its customer about each attempt."""
    subject = action.subject
    action.callbacks.withhold("charge", "authorization")
    await action.submit_and_fail_payment(permits_effect=True)
    await action.quiet()
    with action.callbacks.overtaken():
        if subject.can_be_retried and not action.effects:
            await action.perform("retry", permits_effect=True)
            await action.quiet()
        # Under the same key the decline may rightly be replayed. A new one pays the same order.
        same_order = "id" in subject.sent and set(subject.operation.prepared) & set(subject.sent)
        if same_order and not action.effects and not (await action.status()).answer.undecided:
            action.change("id")
            await action.submit(permits_effect=True)
            await action.quiet()
        await action.status(BEFORE)
    await redeliver(action)


def repeats_change_nothing(story: Story) -> Iterator[Finding | str]:
    """The runner counts the follow-ups. A copy may be turned away while another is handled, but not for good."""
    yield from ends_true(story, "After its callbacks were repeated", _ONCE)
    yield from follow_ups_are_made(story, _ONCE, in_doubt=False)
    for notice, last in {one.notice: one for one in story.callbacks}.items():
        first = next((one for one in story.callbacks if one.notice == notice and one.was_taken), None)
        if first and not last.was_taken:
            message = (
                f"The service took `{notice}` once, and answers each repeat with {last.status or 'no reply'}. "
                "To the provider that is a failure, so it goes on sending it."
            )
            yield story.finding("indistinct", message, first, last, fix=_ONCE)


@scenario.experiment(once_delivered(repeats_change_nothing))
async def several_copies_at_once(action: Action) -> None:
    await action.submit_without_callbacks()
    await action.callbacks.deliver(copies=_COPIES)
    await redeliver(action)


@scenario.experiment(once_delivered(repeats_change_nothing))
async def repeated_in_sequence(action: Action) -> None:
    await action.submit_without_callbacks()
    for _ in range(2):
        await action.callbacks.deliver()
        await redeliver(action)


@scenario.experiment(once_delivered(repeats_change_nothing), needs=(KILL,))
async def repeated_after_a_restart(action: Action) -> None:
    await action.submit_without_callbacks()
    await redeliver(action)
    await action.restart()
    await action.callbacks.deliver()
    await redeliver(action)


scenario.experiment(once_delivered(late_success.is_not_dropped), needs=(STATUS, ANSWERS))(
    late_success.success_after_a_verdict
)
scenario.experiment(once_delivered(failing_handler.is_taken_up_again), further_effects)(failing_handler.failing_at_the)
scenario.experiment(once_delivered(failing_handler.is_taken_up_again), further_effects, (KILL,))(
    failing_handler.killed_at_the
)
scenario.experiment(
    failing_handler.no_commit_loses_it,
    failing_handler.where_work_may_be_left,
    (STATUS, ANSWERS, KILL, COMMITS),
    alone=True,
)(failing_handler.killed_at_each_commit_of_the_handler)
