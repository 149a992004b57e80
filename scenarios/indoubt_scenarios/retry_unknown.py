"""Retry an action whose outcome is unknown. It must not run twice, vanish, or look like an ordinary failure."""

from collections.abc import Iterator

from indoubt import (
    KILL,
    Action,
    Answer,
    Called,
    Fate,
    Finding,
    Line,
    Policy,
    Replied,
    Routed,
    Scenario,
    Story,
    Subject,
    World,
    false_claim,
    only,
    outcome,
    require_quiet,
)

scenario = Scenario(
    "retry-unknown",
    "A retry of an unknown is refused distinctly, or ends in one effect and a true answer.",
    needs=(KILL,),
)

CUT_OFF = "provider cut off"
ONLINE = "provider reachable"
_LAST = "last "  # of several effects of one kind, such as two emails to the customer
_REFUSE_DISTINCTLY = (
    "Refuse a retry of an unknown with an error of its own, one that tells the caller not to try again."
)


def keeps_policy(story: Story) -> Iterator[Finding]:
    """Under `refuse`, not even a resend that the provider would collapse is allowed."""
    if story.policy is not Policy.REFUSE or not story.fault:
        return
    replies = [reply for reply in only(Replied, story.events) if reply.seq > story.fault.seq]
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
    keys = {one.key for one in story.calls if story.fault and one.seq < story.fault.seq} - {None}
    return call.key in keys or any(effect.call == call.seq for effect in story.effects)


def _ruled_out(story: Story, call: Called) -> bool:
    """The service had asked the provider, which had truly made nothing: that is no unknown any more."""
    events = story.events + story.surroundings
    lookups = {one.seq for one in only(Called, events) if one.lookup and one.provider == call.provider}
    answers = (one for one in only(Routed, events) if one.call in lookups and one.fate is Fate.ANSWERED)
    asked = any(story.fault and story.fault.seq < one.seq < call.seq for one in answers)
    return asked and not any(effect.call < call.seq for effect in story.effects)


def _claims_too_soon(story: Story) -> Iterator[Finding]:
    """A success that came true only later, when the request landed or was sent again."""
    for reply in story.replies("submit", "retry"):
        if reply.answer is Answer.APPLIED and story.effects and reply.seq < story.effects[0].seq:
            yield story.finding(
                "guessed",
                f"`{reply.step}` answered `applied` before the provider had made the {story.expected.kind}.",
                reply,
                fix="Report a success only on the provider's word. A reply that means only that the work was taken on "
                "belongs under `answers.accepted`.",
            )


def ends_well(story: Story) -> Iterator[Finding]:
    yield from keeps_policy(story)
    if not story.control.has_answers:
        return
    yield from false_claim(story, story.reply("submit"), "guessed")
    for reply in story.replies("retry"):
        if reply.answer is Answer.NOT_APPLIED and story.is_false(reply):
            message = (
                f"The retry was refused like an ordinary failure, although the provider made the {story.expected.kind}."
            )
            yield story.finding("indistinct", message, reply, fix=_REFUSE_DISTINCTLY)
        elif story.is_false(reply):
            message = f"The retry was dropped under a success: the provider never made the {story.expected.kind}."
            yield story.finding("lost", message, reply, fix=_REFUSE_DISTINCTLY)
    yield from _claims_too_soon(story)

    retry = story.reply(ONLINE)
    if not retry or retry.answer.in_doubt:
        yield from false_claim(story, story.final)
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
    elif story.policy is Policy.NO_OMISSIONS and not (story.final and story.final.answer.undecided):
        message = f"The {story.expected.kind} was never made, even on a retry, although the policy is `no-omissions`."
        yield story.finding(
            "lost", message, retry, story.final, fix="Send an unknown again until the provider acks it."
        )


async def retry_online(action: Action, *, late: bool = False) -> None:
    reply = await action.retry(ONLINE)
    if late and reply.answer is Answer.ACCEPTED:
        await action.settle()  # a queue's retry is not over until its worker has had it
    action.deliver_late()
    if reply.answer in (Answer.SILENT, Answer.KEY_CONFLICT):  # a circuit breaker, or a lease that is still running
        await action.quiet()
        await action.retry(ONLINE)


@scenario.experiment(ends_well, cases=World)
async def retried_after_a_kill(action: Action, world: str) -> None:
    await action.crash(world, Line.DEAF if world == World.APPLIED else Line.CUT)
    await action.retry(CUT_OFF)  # before anything can have settled the unknown
    await action.quiet()
    await action.reconnect()
    main = action.subject.effects[0]
    if len(action.effects) <= main.count or main.policy is Policy.NO_OMISSIONS:  # one duplicate is proof enough
        await retry_online(action)


@scenario.experiment(keeps_policy)
async def left_alone_after_a_kill(action: Action, _: str) -> None:
    await action.crash(World.APPLIED, Line.OPEN)  # a resend at start-up must be able to reach the ledger
    await action.quiet()


@scenario.experiment(ends_well)
async def retried_before_the_request_lands(action: Action, _: str) -> None:
    await action.submit_and_drop()
    await retry_online(action, late=True)


def other_effects(subject: Subject) -> list[str]:
    guarded = [effect for effect in subject.effects if effect.policy is not Policy.NO_OMISSIONS]
    firsts = [str(effect) for effect in guarded if effect != subject.effects[0]]
    return firsts + [f"{_LAST}{effect}" for effect in guarded if effect.count > 1]


@scenario.experiment(lambda story: (), cases=other_effects)  # `status` does not speak for these: only counts do
async def retried_after_a_kill_at_the(action: Action, name: str) -> None:
    effect = next(one for one in action.subject.effects if str(one) == name.removeprefix(_LAST))
    await action.crash(World.APPLIED, Line.OPEN, effect, last=name.startswith(_LAST))
    await action.quiet()
    await action.reconnect()
    await action.retry(ONLINE)
