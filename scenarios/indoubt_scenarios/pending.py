"""The provider takes a payment on and decides later. Until then, yes and no are both guesses."""

from collections.abc import Iterator

from indoubt import ANSWERS, WEBHOOK, Action, Answer, Finding, Need, Scenario, Story, Subject, Turn
from indoubt_scenarios.shared.following_up import ends_true, follow_ups_are_made, paid_once, redeliver

scenario = Scenario(
    "pending",
    "A payment that the provider keeps pending is not decided until the provider decides it, and then truly.",
    needs=(ANSWERS,),
    only_with=Need(
        "the provider's `pending = true`",
        lambda subject: subject.config.providers[subject.config.provider_of(subject.name)].pending,
    ),
)

PENDING = "while it is pending"
SUCCEEDS, FAILS, REORDERED = "succeeds", "fails", "succeeds, with its callbacks in reverse"
_FOLLOW = (
    "Keep a state for a payment that is not final, and follow it by polling or by callbacks (which need the "
    "provider's `webhook` in the config). Let no older news undo a final state."
)


def waits_for_the_provider(story: Story) -> Iterator[Finding | str]:
    yield from paid_once(story)
    assert story.fault
    still_pending = story.turn(Turn.QUIET, story.fault)
    assert still_pending
    for reply in story.replies("submit", PENDING):
        if reply.answer.decided and (reply.label == PENDING or reply.seq < still_pending.seq):
            message = f"`{reply.step}` answered `{reply.answer}` while the provider still had the payment pending."
            yield story.finding("guessed", message, reply, fix=_FOLLOW)
    if story.final:
        meanwhile = story.answer(PENDING)
        if meanwhile.answer is Answer.NO_RECORD:
            message = "The service has no record of a payment that the provider has pending."
            yield story.finding("lost", message, meanwhile, fix=_FOLLOW)
    yield from ends_true(story, "After the provider had decided its pending payment", _FOLLOW)
    yield from follow_ups_are_made(story, _FOLLOW, in_doubt=True)


def endings(subject: Subject) -> list[str]:
    return [SUCCEEDS, FAILS, *([REORDERED] if WEBHOOK.is_met(subject) else [])]


@scenario.experiment(waits_for_the_provider, cases=endings)
async def pending_and_then_it(action: Action, ending: str) -> None:
    subject = action.subject
    if ending == REORDERED:
        action.callbacks.withhold(subject.effects[0].kind)
    async with action.pending(succeeds=ending != FAILS, permits_effect=True):
        await action.quiet()
        # A retry would wait behind a `submit` that waits for the end.
        if action.story.reply("submit") and subject.can_be_retried:
            await action.retry(PENDING)
        if subject.operation.status:
            await action.status(PENDING)
    if ending == REORDERED:
        await action.callbacks.deliver(reverse=True)
        await redeliver(action)
