"""Feed the operator's path a real unknown. It must end decided, and stay so."""

from collections.abc import Iterator

from indoubt import (
    ANSWERS,
    KILL,
    RESOLVE,
    STATUS,
    Action,
    Answer,
    Called,
    Fate,
    Finding,
    Policy,
    Replied,
    Resolution,
    Routed,
    Scenario,
    Story,
    Turn,
    Unanswerable,
    World,
    duplicate,
    false_claim,
    only,
    outcome,
)

scenario = Scenario(
    "resolve-unknown",
    "An operator's verdict decides an unknown, survives a restart, and acts at most once.",
    needs=(RESOLVE, STATUS, ANSWERS, KILL),
)

IN_DOUBT = "before the resolve"
RESOLVED = "after the resolve"
RESTARTED = "after the restart"
_STORE_IT = "Store the verdict durably, in one conditional update that applies only while the action is unknown."


def ends_decided(story: Story) -> Iterator[Finding | str]:
    doubt = story.answer(IN_DOUBT)
    if not doubt.answer.undecided:
        raise Unanswerable(
            f"The crash left `{doubt.answer}`, so there was no unknown to resolve. See crash-before-ack.",
            "crash-before-ack",
        )
    resolved = story.replies(f"resolve.{story.case}")[0]
    yield from _counts(story, doubt, resolved)
    if story.case != Resolution.RERUN:
        for label in (RESOLVED, RESTARTED):
            if finding := _takes_the_verdict(story, story.answer(label), doubt, resolved):
                yield finding
                return
        for retry in story.replies("retry"):
            yield from false_claim(story, retry)
    yield from outcome(story)

    final, retry = story.final, story.replies("retry")[0]
    assert final
    refused = story.case == Resolution.NOT_APPLIED and retry.answer.in_doubt and final.answer is not Answer.APPLIED
    if final.answer.in_doubt or refused:
        message = f"Resolved as `{story.case}`, the action is treated as unknown again after a retry."
        yield story.finding("stuck", message, resolved, retry, final, fix=_STORE_IT)


def _takes_the_verdict(story: Story, status: Replied, doubt: Replied, resolved: Replied) -> Finding | None:
    if status.answer == story.case:
        return None
    if story.case == Resolution.NOT_APPLIED:
        # Forgetting the attempt, or queueing a new one, decides the old one too.
        resent = any(call.asks_for and call.seq > resolved.asked for call in story.calls if call.seq < status.seq)
        queued = status.answer is Answer.ACCEPTED or (resent and status.answer.undecided)
        if status.answer is Answer.NO_RECORD or (queued and doubt.answer is not Answer.ACCEPTED):
            return None
    if status.answer is Answer.ACCEPTED and _finished_by_itself(story, doubt):
        raise Unanswerable(
            "The service was still working on the action, and finished it by itself: there was no unknown to resolve."
        )
    kind = "stuck" if status.answer.undecided else "lost" if status.answer is Answer.NO_RECORD else "misreported"
    message = f"Resolved as `{story.case}`, the action is `{status.answer}` {status.label}."
    restart = story.turn(Turn.KILLED, resolved) if status.label == RESTARTED else None
    return story.finding(kind, message, resolved, restart, status, fix=_STORE_IT)


def _finished_by_itself(story: Story, doubt: Replied) -> bool:
    """It may rightly take no verdict on work that it keeps trying and brings to a true end."""
    trying = any(story.kill and story.kill.seq < call.seq < doubt.seq for call in story.calls)
    ended_true = story.final and story.final.answer.decided and not story.is_false(story.final)
    return bool(doubt.answer is Answer.ACCEPTED and trying and ended_true)


def _counts(story: Story, doubt: Replied, resolved: Replied) -> Iterator[Finding | str]:
    earlier = [effect for effect in story.effects if effect.call < resolved.asked]
    new = len(story.effects) - len(earlier)
    most = 0 if story.case == Resolution.APPLIED else story.expected.count
    raced = story.case == Resolution.RERUN and _settled_by_itself(story, resolved)
    # The kill may have come before the later ones of several effects, and those are still due.
    due = max(len(earlier), story.expected.count if earlier else 0) + most
    if story.case == Resolution.RERUN and story.policy is Policy.NO_OMISSIONS:
        # Until the verdict is answered, a resend of the service's own cannot be told from the rerun.
        meanwhile = sum(resolved.asked < effect.call < resolved.seq for effect in story.effects)
        due += meanwhile if raced else max(0, meanwhile - most)
    if len(story.effects) > due:
        yield duplicate(story, story.effects, due, f"For an action resolved as `{story.case}`")
    elif story.case == Resolution.RERUN and not new:
        if raced or _finished_by_itself(story, doubt):
            yield "The service settled its unknown by itself before `resolve.rerun` reached it, so nothing was rerun."
        else:
            message = f"A rerun was authorised, and neither it nor a retry made a new {story.expected.kind}."
            fix = "Give an authorised rerun a new attempt with a provider key of its own."
            yield story.finding("lost", message, resolved, story.reply("retry"), fix=fix)


def _settled_by_itself(story: Story, resolved: Replied) -> bool:
    """It was asking the provider unprompted while cut off, and got an answer before the operator was through."""
    if any(callback.was_taken and callback.seq < resolved.seq for callback in story.callbacks):
        return True
    assert story.kill
    online = story.turn(Turn.ONLINE, story.kill)
    assert online
    calls = {call.seq: call for call in story.calls}
    calls |= {call.seq: call for call in only(Called, story.surroundings) if call.lookup}
    routed = only(Routed, story.events + story.surroundings)
    return any(call.unprompted and story.kill.seq < seq < online.seq for seq, call in calls.items()) and any(
        one.call in calls and one.fate is Fate.ANSWERED and online.seq < one.seq < resolved.seq for one in routed
    )


@scenario.experiment(ends_decided, cases=lambda subject: subject.operation.resolve)
async def resolved_as(action: Action, resolution: str) -> None:
    rerun = resolution == Resolution.RERUN
    await action.crash(World.NEVER_ARRIVED if resolution == Resolution.NOT_APPLIED else World.APPLIED)
    await action.quiet()
    if not (await action.status(IN_DOUBT)).answer.undecided:
        return
    if rerun:
        await action.reconnect()
    await action.resolve(resolution, permits_effect=rerun)
    await action.resolve(resolution)
    if not rerun:
        await action.status(RESOLVED, until=lambda answer: not answer.undecided)
        await action.restart()
        await action.status(RESTARTED, until=lambda answer: answer.decided or answer is Answer.ACCEPTED)
        await action.reconnect()
    await action.settle()
    await action.retry()
    await action.settle()
    await action.resolve(resolution)
    await action.retry()  # a repeated resolve may do its harm only on the next retry
