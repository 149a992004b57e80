"""Experiments of `callbacks`: the handler fails or is killed halfway, and the provider sends the callback again."""

from collections.abc import Iterator
from functools import partial

from indoubt import Action, Answer, Expected, Finding, Moot, Policy, Skip, Story, Subject, Trouble, World, require_quiet
from indoubt_scenarios.shared.following_up import ends_true, follow_ups_are_made, redeliver
from indoubt_scenarios.shared.retrying import further_effects, retry_if_it_can
from indoubt_scenarios.shared.sweeping import acted_once_each, kills, replies_around, under

REDELIVERED = "after the redelivery"
_FIX = "Mark an event as handled in the transaction that does its work, or keep `received` and `done` as two states."


def is_taken_up_again(story: Story) -> Iterator[Finding | str]:
    yield from ends_true(story, "After its follow-up was interrupted and the callbacks came again", _FIX)
    yield from follow_ups_are_made(story, _FIX, in_doubt=True)
    yield from _advice([story.final.answer] if story.final else [])


def _advice(answers: list[Answer]) -> Iterator[str]:
    if any(answer.in_doubt for answer in answers):
        yield "Advice: after an interrupted handler, a paid action waits for an operator although its callback came."


async def failing_at_the(action: Action, name: str) -> None:
    effect, last = further_effects(action.subject)[name]
    trouble = Trouble.SERVER_ERROR if action.subject.speaks_http(effect) else Trouble.SILENCE
    await action.submit_into(trouble, World.NEVER_ARRIVED, effect, last=last)
    await action.callbacks.until_answered()
    action.lift_faults()
    await go_on(action)


async def killed_at_the(action: Action, name: str) -> None:
    effect, last = further_effects(action.subject)[name]
    await action.crash(World.NEVER_ARRIVED, at=effect, last=last)
    await action.reconnect()
    await go_on(action)


async def go_on(action: Action) -> None:
    await redeliver(action)
    submit = action.story.reply("submit")
    if not submit or submit.answer not in (Answer.APPLIED, Answer.ACCEPTED):  # the rest may be left to its caller
        await retry_if_it_can(action)


def never_omitted(effects: list[Expected]) -> list[Expected]:
    return [effect for effect in effects[1:] if effect.policy is Policy.NO_OMISSIONS]


def where_work_may_be_left(subject: Subject) -> list[str]:
    """Each kill costs a start, and where `submit` finishes the action no check could miss a callback's work."""
    return [""] if subject.is_queued or never_omitted(subject.effects) else []


def no_commit_loses_it(story: Story) -> Iterator[Finding | str]:
    if all(effect.policy is not Policy.NO_OMISSIONS for effect in story.control.effects):
        yield from acted_once_each(story)
    answers = []
    for kill in kills(story):
        reply = replies_around(story, kill, REDELIVERED)[-1]
        if not reply.answer.understood:
            raise story.unreadable(reply)
        answers.append(reply.answer)
        if reply.answer is not Answer.APPLIED and not reply.answer.in_doubt:
            require_quiet(story, f"The action is still `{reply.answer}`")
            message = (
                f"The {story.expected.kind} was made and its callback came again, yet the action is `{reply.answer}`."
            )
            kind = "stuck" if reply.answer is Answer.ACCEPTED else "lost"
            yield under(story, kill, story.finding(kind, message, reply, fix=_FIX))
        for expected in never_omitted(story.control.effects) if reply.answer is Answer.APPLIED else ():
            if lacks(story, expected, kill.values):
                require_quiet(story, f"The {expected} has not been made")
                message = f"The {expected} was never made, although the policy is `no-omissions`."
                yield under(story, kill, story.finding("lost", message, reply, fix=_FIX))
    yield from _advice(answers)


def lacks(story: Story, expected: Expected, values: dict[str, object]) -> bool:
    """An effect that carries no sibling's values may be anyone's."""
    unique = ("id", "amount", "email", "text")
    marks = [
        {(name, one) for name in unique for one in made.carries.get(name, ())} for made in story.effects_like(expected)
    ]
    return sum(not held or any(values[name] == one for name, one in held) for held in marks) < expected.count


async def handle(each: Action) -> None:
    await each.callbacks.deliver(owed=True)
    await each.settle()  # the work may be left to a worker


async def see_it_through(each: Action) -> bool:
    """Whether it moved on. Work that is left under way would be taken for the next sibling's commits."""
    await redeliver(each)
    if never_omitted(each.subject.effects):
        await each.quiet()
    return (await each.status(until=lambda answer: answer is not Answer.ACCEPTED)).answer is not Answer.ACCEPTED


async def killed_at_each_commit_of_the_handler(action: Action) -> None:
    await action.submit_without_callbacks()
    await action.quiet()
    story = action.story
    is_done = all(len(story.effects_like(one)) >= one.count for one in never_omitted(action.subject.effects))
    if is_done and (await action.status()).answer is Answer.APPLIED:
        return  # it leaves nothing to its handler
    await see_it_through(action)
    siblings = []
    async for each in action.commits.sweep():
        await each.submit_without_callbacks(permits_effect=True)
        siblings.append(each)
        try:
            await action.commits.kill_during(partial(handle, each))
        except Skip as none_seen:
            raise Moot(f"Not tried: a kill at the handler's commits. {none_seen}") from None
        if not await see_it_through(each):
            break
    await action.quiet()
    for each in siblings:
        await each.settle(REDELIVERED)
