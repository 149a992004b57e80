"""A reply that was paid for and saved is never asked for again."""

from collections.abc import Iterator
from functools import partial

from indoubt import (
    ANSWERS,
    COMMITS,
    KEY,
    KILL,
    STATUS,
    Action,
    Answer,
    Called,
    Finding,
    Interrupted,
    Need,
    Scenario,
    Story,
    require_quiet,
)
from indoubt_scenarios.shared.sweeping import kills, replies_around, under

scenario = Scenario(
    "saved-reply",
    "Killed after its first commit that follows the provider's reply, the service completes with no new call.",
    needs=(STATUS, ANSWERS, KILL, COMMITS),
    only_with=Need("`saves_reply = true`", lambda subject: subject.operation.saves_reply),
)

AT_REST, RECOVERED = "at rest", "after the restart"
_TRIES = 3  # another commit of the service may by chance fall between the reply and its saving
_FIX = (
    "Save the provider's reply in the first commit after it arrives, and on a restart or retry finish from that copy."
)


def new_calls(story: Story, kill: Interrupted) -> list[Called]:
    """For the same effect, or a lookup of it where an undisturbed action makes none."""
    calls = [call for call in story.calls if call.provider == story.expected.provider]
    looks_up_anyway = any(call.lookup and call.seq < story.replies(AT_REST)[-1].seq for call in calls)
    until = replies_around(story, kill, RECOVERED)[-1].seq
    return [
        call
        for call in calls
        if kill.seq < call.seq < until
        and (call.asks_for == story.expected.kind or (call.lookup and not looks_up_anyway))
    ]


def has_completed(story: Story, kill: Interrupted) -> bool:
    return replies_around(story, kill, RECOVERED)[-1].answer is Answer.APPLIED and not new_calls(story, kill)


def keeps_failing(story: Story) -> bool:
    last = kills(story)[-_TRIES:]
    return len(last) == _TRIES and not any(has_completed(story, kill) for kill in last)


def completes_from_its_copy(story: Story) -> Iterator[Finding]:
    if not keeps_failing(story):
        return
    kill = kills(story)[-1]
    reply = story.answer(RECOVERED)
    if calls := new_calls(story, kill):
        message = "The service had committed since the provider's reply, yet it called the provider again."
        yield under(story, kill, story.finding("resent", message, calls[0], reply, fix=_FIX))
    else:
        require_quiet(story, f"The action is still `{reply.answer}`")
        message = f"The service had committed since the provider's reply, yet the action ended `{reply.answer}`."
        yield under(story, kill, story.finding("stuck" if reply.answer.undecided else "lost", message, reply, fix=_FIX))


def is_applied(answer: Answer) -> bool:
    return answer is Answer.APPLIED


async def see_through(action: Action, permits_effect: bool = True) -> None:
    if not is_applied((await action.submit(permits_effect=permits_effect)).answer):
        await action.status(until=is_applied)


async def rest(action: Action) -> None:
    await action.quiet()
    await action.status(AT_REST)


async def interrupt(action: Action, each: Action) -> Interrupted:
    due = len(action.effects) + action.subject.effects[0].count
    kill = await action.commits.kill_during(partial(see_through, each), after=lambda: len(action.effects) >= due)
    await action.quiet()
    if KEY.is_met(action.subject) or action.subject.operation.retry:  # a command goes on only when it is run again
        await each.retry()
    if not is_applied((await each.status(RECOVERED)).answer):
        await action.callbacks.deliver()
        await each.status(RECOVERED, until=is_applied)
    return kill


@scenario.experiment(completes_from_its_copy, alone=True)
async def killed_at_each_later_commit(action: Action) -> None:
    await see_through(action, permits_effect=False)
    await action.quiet()
    await action.commits.learn_background(partial(rest, action))
    action.callbacks.withhold()  # a callback's commit is not the one that saves the reply
    async for each in action.commits.sweep():
        kill = await interrupt(action, each)
        if keeps_failing(action.story):
            return
        if not has_completed(action.story, kill):
            action.commits.again()
