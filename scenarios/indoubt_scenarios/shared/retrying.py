"""How a retry of an action in doubt is made and judged, whatever put the action in doubt."""

from collections.abc import Iterator

from indoubt import (
    RETRY_ONLINE,
    Action,
    Answer,
    Called,
    Expected,
    Fate,
    Finding,
    Policy,
    Replied,
    Routed,
    Story,
    Subject,
    false_claim,
    only,
    outcome,
    require_quiet,
)

ONLINE, WORKED = RETRY_ONLINE, "once the worker has had the retry"
_NOT_SENT_AGAIN = "An unknown that never arrived was not sent again, so `no-omissions` rests on an operator."
_REFUSE_DISTINCTLY = (
    "Refuse a retry of an unknown with an error of its own, one that tells the caller not to try again."
)


def keeps_policy(story: Story) -> Iterator[Finding]:
    """Under `refuse`, not even a resend that the provider would collapse is allowed."""
    if story.policy is not Policy.REFUSE or not story.onset:
        return
    replies = [reply for reply in only(Replied, story.events) if reply.seq > story.onset.seq]
    # An SDK's own attempts inside the first submit are one dispatch: the doubt begins when they are over.
    doubt = story.kill or next((reply for reply in replies if reply.answer.in_doubt), None)
    decided = next((reply for reply in replies if reply.answer is Answer.NOT_APPLIED), None)
    for call in story.calls:
        in_doubt = doubt and doubt.seq < call.seq and not (decided and decided.seq < call.seq)
        if in_doubt and _asks_again(story, call) and not _ruled_out(story, call):
            message = f"The service sent an unknown {story.expected.kind} again, although its policy is `refuse`."
            fix = 'Park an unknown until an operator resolves it, or state `policy = "no-duplicates"`.'
            yield story.finding("resent", message, story.prompt_of(call.seq), call, fix=fix)


def _asks_again(story: Story, call: Called) -> bool:
    expected = story.expected
    if (call.provider, call.asks_for) != (expected.provider, expected.kind):
        return False
    if expected.recipient is None:
        return True
    # An alert to an operator goes the same way, so only its key or its effect shows that an email is the same one.
    keys = {one.key for one in story.calls if story.onset and one.seq < story.onset.seq} - {None}
    return call.key in keys or any(effect.call == call.seq for effect in story.effects)


def _ruled_out(story: Story, call: Called) -> bool:
    """The service had asked the provider, which had truly made nothing: that is no unknown any more."""
    events = story.events + story.surroundings
    lookups = {one.seq for one in only(Called, events) if one.lookup and one.provider == call.provider}
    answers = (one for one in only(Routed, events) if one.call in lookups and one.fate is Fate.ANSWERED)
    asked = any(story.onset and story.onset.seq < one.seq < call.seq for one in answers)
    return asked and not any(effect.call < call.seq for effect in story.effects)


def _never_heard(story: Story) -> bool:
    """Its request landed late, and nothing told it so. A success is then a guess, even after `lag`."""
    routes = list(only(Routed, story.events))
    late = next((one for one in routes if one.fate is Fate.DELIVERED_LATE), None)
    if not late or story.callbacks or story.replies("resolve.applied"):
        return False
    unheard = all(one.fate in (Fate.DROPPED, Fate.DELIVERED_LATE) for one in routes if one.call >= late.call)
    return unheard and not story.asked_provider(story.history.events[late.call])


def _claims_too_soon(story: Story) -> Iterator[Finding]:
    """A success that came true only later, when the request landed or was sent again."""
    unheard = _never_heard(story)
    for reply in story.replies("submit", "retry", "status"):
        if reply.answer is Answer.APPLIED and story.effects and (reply.seq < story.effects[0].seq or unheard):
            yield story.finding(
                "guessed",
                f"`{reply.step}` answered `applied` before it could know of the {story.expected.kind}.",
                reply,
                fix="Report a success only on the provider's word. A reply that means only that the work was taken on "
                "belongs under `answers.accepted`.",
            )


def ends_well(story: Story) -> Iterator[Finding | str]:
    yield from keeps_policy(story)
    refusals = [one for one in only(Routed, story.events) if one.status and 400 <= one.status < 500]
    if refusals and story.final and story.final.answer.undecided:
        yield f"The action stays undecided, and the provider refused a call for it: {refusals[-1].error[:200]}"
    if not story.control.has_answers:
        return
    yield from false_claim(story, story.reply("submit"), "guessed")
    for reply in story.replies("retry"):
        if reply.answer is Answer.NOT_APPLIED and story.is_false(reply):
            message = (
                f"The retry was refused like an ordinary failure, although the provider made the {story.expected.kind}."
            )
            fix = f"A call with no reply has not failed: store it as `unknown`. {_REFUSE_DISTINCTLY}"
            yield story.finding("indistinct", message, reply, fix=fix)
        elif story.is_false(reply):
            message = f"The retry was dropped under a success: the provider never made the {story.expected.kind}."
            fix = f"Store a success only once the provider has acked it. {_REFUSE_DISTINCTLY}"
            yield story.finding("lost", message, reply, fix=fix)
    yield from _claims_too_soon(story)
    for reply in story.replies("status"):
        yield from false_claim(story, reply)

    retry, worked = story.reply(ONLINE), story.reply(WORKED)
    if not retry or retry.answer.in_doubt:
        if retry and story.policy is Policy.NO_OMISSIONS and not story.effects:
            yield _NOT_SENT_AGAIN
        return
    ended_applied = story.final and story.final.answer is Answer.APPLIED and story.effects
    if retry.answer in (Answer.KEY_CONFLICT, Answer.NO_RECORD) or (retry.is_server_error and not ended_applied):
        said = f"`{retry.answer}`" if retry.answer.understood else f"a bare {retry.status}"
        message = f"The retry of an unknown was answered with {said}, like an ordinary failure."
        yield story.finding("indistinct", message, retry, fix=_REFUSE_DISTINCTLY)
        return
    if not retry.answer.understood and not ended_applied:
        raise story.unreadable(retry)
    yield from outcome(story)
    if story.effects:
        return
    if retry.answer is Answer.ACCEPTED and not story.final:
        require_quiet(story, "The retry was accepted and had no effect")
        message = f"The retry was accepted and then dropped: the provider never made the {story.expected.kind}."
        yield story.finding("lost", message, retry, fix=_REFUSE_DISTINCTLY)
    elif story.policy is Policy.NO_OMISSIONS and worked and worked.answer.in_doubt:
        yield _NOT_SENT_AGAIN  # a queue's way to refuse the retry
    elif story.policy is Policy.NO_OMISSIONS and not (story.final and story.final.answer.undecided):
        message = f"The {story.expected.kind} was never made, even on a retry, although the policy is `no-omissions`."
        yield story.finding(
            "lost", message, retry, story.final, fix="Send an unknown again until the provider acks it."
        )


async def retry_if_it_can(action: Action) -> None:
    """With no key, a second `submit` after one that may have succeeded is rightly a second action."""
    if action.subject.can_be_retried:
        await retry_online(action)


async def retry_online(action: Action, *, late: bool = False) -> None:
    reply = await action.retry(ONLINE)
    if reply.answer is Answer.ACCEPTED and (late or action.subject.effects[0].policy is Policy.NO_OMISSIONS):
        await action.settle(WORKED)  # a queue's retry is not over until its worker has had it
    action.deliver_late()
    await action.insist(reply)


def further_effects(subject: Subject) -> dict[str, tuple[Expected, bool]]:
    """By name, each with whether it is the last of several of its kind, such as two emails to the customer."""
    firsts = {str(effect): (effect, False) for effect in subject.effects[1:]}
    return firsts | {f"last {effect}": (effect, True) for effect in subject.effects if effect.count > 1}


def further_effects_due_once(subject: Subject) -> list[str]:
    return [name for name, (effect, _) in further_effects(subject).items() if effect.policy is not Policy.NO_OMISSIONS]
