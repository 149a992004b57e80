"""An experiment of `callbacks`: the record says that a payment failed, and then comes proof that it did not."""

from collections.abc import Iterator

from indoubt import Action, Answer, Finding, Moot, Resolution, Routed, Story, duplicate, only
from indoubt_scenarios.shared.following_up import ends_true, redeliver

VERDICT, AFTER = "before the callback", "after the callback"
TWIN_BEFORE, TWIN_AFTER = "a twin before its callback", "a twin after its callback"
_FAILED = (Answer.NOT_APPLIED, Answer.NO_RECORD)
_FIX = "Let a success callback reopen a failed payment: honour it, reverse it once, or flag it for an operator."


def is_reversed(story: Story) -> bool:
    """Releasing an authorization moves no money, so only its call shows it."""
    if story.expected.kind == "charge":
        return any(effect.kind == "refund" for effect in story.all_effects)
    releases = {
        call.seq for call in story.calls if any(verb in call.route for verb in ("cancel", "void", "reversal", "refund"))
    }
    done = (one for one in only(Routed, story.events) if one.status and one.status < 300)
    return story.expected.kind == "authorization" and any(one.call in releases for one in done)


def heeds_success(story: Story) -> bool:
    """A handler that needs the provider, which the twin cannot reach, shows it by asking for redelivery."""
    before, after = story.reply(TWIN_BEFORE), story.reply(TWIN_AFTER)
    assert before
    assert after
    taken = {one.notice for one in story.callbacks if one.was_taken and one.seq < before.seq}
    refused = any(
        one.notice in taken and not one.was_taken for one in story.callbacks if before.seq < one.seq < after.seq
    )
    return before.answer.undecided and (after.answer is Answer.APPLIED or refused)


def is_not_dropped(story: Story) -> Iterator[Finding | str]:
    if not story.effects:
        raise Moot("Not tried: a late success, as the service stopped short of the payment.")
    refunds = [effect for effect in story.all_effects if effect.kind == "refund"]
    if story.expected.kind == "charge" and len(refunds) > len(story.effects):
        yield duplicate(story, refunds, len(story.effects), "To reverse a late success")
    if is_reversed(story):
        return
    if story.reply(TWIN_AFTER) and not heeds_success(story):
        yield (
            "Advice: success callbacks were not seen to decide an unknown, so nothing corrects an operator "
            "who resolves a paid action as not applied."
        )
        return
    verdict = story.answer(VERDICT)
    if verdict.answer not in _FAILED:
        yield "Not tried: a success callback after a verdict of failure, as the service came to no such verdict."
    elif story.answer(AFTER).answer in _FAILED and story.final and story.final.answer in _FAILED:
        after = story.answer(AFTER)
        message = f"A callback told that the {story.expected.kind} was made, and the action stays `{after.answer}`."
        yield story.finding("misreported", message, story.effects[0], verdict, after, fix=_FIX)
        return
    yield from ends_true(story, "After the callback that told of a late success", _FIX, verdict)


async def success_after_a_verdict(action: Action) -> None:
    """The payment is made at once and only the news is late, since no request may land later than `lag`."""
    action.callbacks.withhold(action.subject.effects[0].kind)
    with action.outage():
        await action.submit_into_outage(permits_effect=True)
        await action.quiet()
        doubt = await action.status(VERDICT)
        if resolved := doubt.answer.undecided and Resolution.NOT_APPLIED in action.subject.operation.resolve:
            await action.resolve(Resolution.NOT_APPLIED, permits_effect=True)
            await action.status(VERDICT)
    await action.callbacks.deliver()
    await redeliver(action)
    await action.callbacks.deliver()  # a reversal must not be made again
    await action.quiet()
    if (await action.status(AFTER)).answer in _FAILED and resolved and not is_reversed(action.story):
        await try_a_twin(action)


async def try_a_twin(action: Action) -> None:
    """The verdict was the operator's. A service that takes no outcome from callbacks at all has dropped nothing."""
    twin = action.sibling()
    await twin.prepare()
    action.callbacks.withhold(action.subject.effects[0].kind)
    with action.outage():
        await twin.submit_into_outage(permits_effect=True)
        await action.quiet()
        await twin.status(TWIN_BEFORE)
        await action.callbacks.deliver(owed=True)
        await action.quiet()
        await twin.status(TWIN_AFTER)
