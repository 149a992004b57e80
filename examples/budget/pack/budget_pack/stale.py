"""A value that cannot be refreshed is trusted for a stated time, and no longer."""

from collections.abc import Iterator

from budget_pack.settings import COUNTER_STORE, number, setting
from budget_pack.windows import INSIDE, OUTSIDE, require_in_time, to_just_inside, to_just_outside, was_granted
from indoubt import CLOCK, TOXIPROXY, Action, Finding, Scenario, Story

scenario = Scenario(
    "stale-fails-open",
    "With the counter out of reach, its last value is used for the stated time only.",
    needs=(CLOCK, TOXIPROXY, COUNTER_STORE, number("stale_seconds")),
    about="settlements",
)


def open_as_stated(story: Story) -> Iterator[Finding]:
    fresh, inside, outside = story.replies("reserve")
    if not was_granted(story, INSIDE):
        require_in_time(story, fresh, inside)
        message = "A reservation was refused although the counter's last value was recent enough to use."
        yield story.finding("failed_closed", message, inside, fix="Fall back on the last value for the stated time.")
    if was_granted(story, OUTSIDE):
        message = "Money was reserved on a value that was older than the service says it will trust."
        fix = "Count a value's age from when it was read, not from when it was last used."
        yield story.finding("failed_open", message, outside, fix=fix)


@scenario.experiment(open_as_stated, alone=True)
async def store_cut_off(action: Action) -> None:
    window = setting(action, "stale_seconds")
    await action.perform("reserve", required=True)
    await action.stores.cut_off(setting(action, "counter_store"))
    await to_just_inside(action, window)
    await action.sibling().perform("reserve", INSIDE)
    await to_just_outside(action, window)
    await action.sibling().perform("reserve", OUTSIDE)
