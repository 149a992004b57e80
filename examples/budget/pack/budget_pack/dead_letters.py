"""An event that was given up on is the evidence behind a drift, so it is kept."""

from collections.abc import Iterator

from budget_pack.settings import COUNTER_STORE, READ_COUNTER, number, perform, setting, step
from budget_pack.windows import INSIDE, require_in_time, to_just_inside
from indoubt import CLOCK, KILL, TOXIPROXY, Action, Finding, Inconclusive, Scenario, Story

scenario = Scenario(
    "dead-letters",
    "An event that exhausts its retries is kept, with the counter's value, for the stated retention.",
    needs=(
        *(CLOCK, KILL, TOXIPROXY, COUNTER_STORE, READ_COUNTER),
        step("dead_letter", "kept_amount", "kept_counter"),
        *map(number, ("attempts", "retry_seconds", "retention_seconds")),
    ),
    about="settlements",
)

RETRYING = "while it is retried"


def is_kept(story: Story) -> Iterator[Finding]:
    before, after = (reply.captured["counter"] for reply in story.replies("read_counter"))
    if before != after:
        raise Inconclusive("The event reached the counter after all, so its retries were not exhausted.")
    written, late = story.replies(RETRYING)[-1], story.replies(INSIDE)[-1]
    if str(written.captured.get("kept_amount")) != str(story.began.values["amount"]):
        message = "A settlement never reached the counter, and no dead letter says so."
        yield story.finding("lost", message, written, fix="Move an event to the dead letters as it is given up on.")
    elif str(written.captured.get("kept_counter")) != str(before):
        message = f"The counter stood at {before}, and the dead letter does not say so."
        yield story.finding("misreported", message, written, fix="Write the counter's value into the dead letter.")
    elif late.captured != written.captured:
        require_in_time(story, written, late)
        message = "A dead letter was gone or changed before its retention was over."
        yield story.finding("expired_early", message, written, late, fix="Keep dead letters for the stated time.")


@scenario.experiment(is_kept, alone=True)
async def retries_exhausted(action: Action) -> None:
    store = setting(action, "counter_store")
    earlier = action.sibling()  # so that the counter's value is neither zero nor this event's amount
    await earlier.perform("reserve", required=True)
    await earlier.perform("settle", required=True)
    await action.quiet()
    await action.perform("reserve", required=True)
    await perform(action, "read_counter")

    await action.stores.cut_off(store)
    await action.perform("settle", required=True)
    for _ in range(setting(action, "attempts")):
        await action.advance_clock(setting(action, "retry_seconds"))
        await action.quiet()
        letter = await perform(action, "dead_letter", RETRYING, required=False)
        if not letter.succeeded:
            raise Inconclusive("`packs.budget.dead_letter` failed.", f"reply: {letter.text}")
        if letter.captured:
            break
    await action.stores.restore(store)

    await action.restart()
    await to_just_inside(action, setting(action, "retention_seconds"))
    await action.quiet()
    await perform(action, "dead_letter", INSIDE, required=False)
    await perform(action, "read_counter")
