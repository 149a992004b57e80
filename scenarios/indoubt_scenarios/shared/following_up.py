"""What the scenarios share in which the outcome comes later: redelivery, and the effects that follow a payment."""

from collections.abc import Iterator

from indoubt import Action, Answer, Finding, Policy, Replied, Story, duplicate, outcome, require_quiet

_REDELIVERIES = 2  # each after a quiet period, in which a handler's lease runs out


async def redeliver(action: Action) -> None:
    """As a provider does for days: whatever got no 2xx comes again."""
    callbacks = action.callbacks
    await callbacks.until_answered()
    refused = [one for one in await callbacks.deliver(owed=True) if not one.was_taken]
    for _ in range(_REDELIVERIES):
        if refused:
            await action.quiet()
            refused = [one for one in await callbacks.deliver(owed=True) if not one.was_taken]
    callbacks.resume()


def ends_true(story: Story, when: str, fix: str, *proof: Replied | None) -> Iterator[Finding]:
    """`outcome`, in the words of what came before it."""
    for finding in outcome(story):
        assert story.final
        truth = f"the provider {'made' if story.effects else 'never made'} the {story.expected.kind}"
        message = f"{when}, the action ends `{story.final.answer}`, although {truth}."
        yield story.finding(finding.kind, message, *proof, story.final, fix=fix)


def paid_once(story: Story) -> Iterator[Finding]:
    """For an experiment that permits more effects, as a service may write to its customer at each turn."""
    if len(story.effects) > story.expected.count and story.policy is not Policy.NO_OMISSIONS:
        yield duplicate(story, story.effects, story.expected.count)


def follow_ups_are_made(story: Story, fix: str, *, in_doubt: bool) -> Iterator[Finding | str]:
    """A follow-up that may have been `in_doubt` is owed only under `no-omissions`."""
    if not story.effects or (story.final and story.final.answer is not Answer.APPLIED):
        return
    for expected in story.control.effects[1:]:
        if len(story.effects_like(expected)) >= expected.count:
            continue
        missing = f"the {story.expected.kind} was made, but the {expected} that follows it never was"
        if in_doubt and expected.policy is not Policy.NO_OMISSIONS:
            yield f"Advice: in one experiment {missing}. The policy `no-omissions` would fail that."
        else:
            require_quiet(story, f"The {expected} has not been made")
            yield story.finding("lost", f"{missing.capitalize()}.", story.final, fix=fix)
