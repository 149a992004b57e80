"""An execution belongs to the principal that it was minted for, and only for a stated time."""

from collections.abc import Iterator

from budget_pack.settings import number, perform, setting, step
from budget_pack.windows import INSIDE, OUTSIDE, require_in_time, to_just_inside, to_just_outside, was_granted
from indoubt import CLOCK, Action, Finding, Scenario, Story

scenario = Scenario(
    "binding-window",
    "A binding holds until its lifetime, and is refused after it or under another principal.",
    needs=(CLOCK, step("bind"), number("binding_seconds")),
    about="settlements",
)

STRANGER = "under another principal"


def holds_as_stated(story: Story) -> Iterator[Finding]:
    (bound,), (stranger,), (inside,), (outside,) = map(story.replies, ("bind", STRANGER, INSIDE, OUTSIDE))
    if was_granted(story, STRANGER):
        message = "One principal reserved money under an execution that was bound to another."
        yield story.finding("binding_shared", message, stranger, fix="Compare the caller with the binding's principal.")
    if not was_granted(story, INSIDE):
        require_in_time(story, bound, inside)
        message = "A binding was refused before its lifetime was over."
        yield story.finding("expired_early", message, inside, fix="Honour a binding for the time that is stated.")
    if was_granted(story, OUTSIDE):
        message = "A binding was honoured after its lifetime."
        yield story.finding("outlived", message, outside, fix="Check a binding's age each time that it is used.")


@scenario.experiment(holds_as_stated, alone=True)
async def through_its_lifetime(action: Action) -> None:
    lifetime, owner = setting(action, "binding_seconds"), action.values["principal"]
    # Unless the stranger can reserve under a binding of its own, a refusal would prove nothing.
    action.change("principal")
    stranger = action.values["principal"]
    await action.perform("bind for the stranger", step=setting(action, "bind"), required=True)
    await action.perform("reserve", required=True)

    action.change("principal", owner)
    await perform(action, "bind")
    await action.perform("reserve", required=True)
    action.change("principal", stranger)
    await action.perform("reserve", STRANGER)

    action.change("principal", owner)
    await to_just_inside(action, lifetime)
    await action.quiet()
    await action.perform("reserve", INSIDE)
    await to_just_outside(action, lifetime)
    await action.perform("reserve", OUTSIDE)
