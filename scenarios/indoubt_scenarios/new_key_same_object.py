"""Pay the same order under a new key. An attempt that is done, or may be, must count against it.

With `many_per` the converse holds: two equal partial refunds of one order are two refunds.
"""

from collections.abc import Iterator

from indoubt import (
    KILL,
    Action,
    Answer,
    Finding,
    Inconclusive,
    Line,
    Need,
    Routed,
    Scenario,
    Story,
    Subject,
    World,
    only,
    require_quiet,
)

scenario = Scenario(
    "new-key-same-object",
    "A second {id} for the same `once_per` value does not act again; for the same `many_per` value it does.",
    only_with=Need(
        "`once_per` or `many_per`", lambda subject: subject.operation.once_per or subject.operation.many_per
    ),
)

NEW_KEY = "new key"


def once(subject: Subject) -> list[str]:
    return [""] if subject.operation.once_per else []


def many(subject: Subject) -> list[str]:
    return [subject.operation.many_per] if subject.operation.many_per else []


@scenario.experiment(lambda story: (), cases=once)  # any reply will do: only the ledger's count is judged
async def after_a_success(action: Action) -> None:
    await action.submit()
    await action.complete()
    action.change("id")
    await action.submit(NEW_KEY)


@scenario.experiment(lambda story: (), cases=once, needs=(KILL,))
async def after_a_kill(action: Action) -> None:
    await action.crash(World.APPLIED, Line.DEAF)
    action.change("id")
    await action.submit(NEW_KEY)
    await action.quiet()
    await action.reconnect()
    await action.submit(NEW_KEY)


def both_happen(story: Story) -> Iterator[Finding]:
    first, second = story.replies("submit")
    if len(story.effects) >= 2 * story.expected.count:
        return
    calls = [call for call in story.calls if call.asks_for == story.expected.kind]
    keys = {call.key for call in calls if call.seq < second.asked} - {None}
    shared = next((call for call in calls if call.seq > second.asked and call.key in keys), None)
    refusal = next((one for one in only(Routed, story.events) if one.seq > second.asked and one.error), None)
    taken = second.succeeded and second.answer is not Answer.NOT_APPLIED
    if not any(effect.seq < second.asked for effect in story.effects):
        raise Inconclusive("The first of two actions had no effect.", f"reply: {first.text}")
    if not shared and (refusal or not (taken or second.answer is Answer.KEY_CONFLICT)):
        entry = f"operations.{story.began.operation}.prepare"
        reason = f"The second action for one `{story.case}` was refused. `{entry}` must leave room for two."
        raise Inconclusive(reason, f"reply: {second.text}\n{refusal.error if refusal else ''}".strip())
    if not shared and second.answer is Answer.ACCEPTED:
        require_quiet(story, "The second action was accepted and has had no effect")
    yield story.finding(
        "key_shared" if shared else "collapsed",
        f"Two equal actions for one `{story.case}`, each with its own key, were taken for one"
        + (": they went to the provider under one key." if shared else "."),
        shared,
        second,
        fix="Tell actions apart by the caller's key, in the service's records and in the provider key.",
    )


@scenario.experiment(both_happen, cases=many)
async def two_equal_actions_for_one(action: Action) -> None:
    await action.submit()
    await action.complete()
    action.change("id")
    await action.submit(NEW_KEY, permits_effect=True)
    await action.settle()
