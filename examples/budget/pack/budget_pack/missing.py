"""A budget value that is not there is not zero."""

from collections.abc import Iterator

from budget_pack.settings import READ_COUNTER, perform, step
from budget_pack.windows import was_granted
from indoubt import Action, Finding, Inconclusive, Scenario, Story

scenario = Scenario(
    "missing-fails-closed",
    "With the budget's counter missing, nothing can be reserved.",
    needs=(READ_COUNTER, step("remove_counter")),
    about="settlements",
)

WITHOUT = "with no counter"


def fails_closed(story: Story) -> Iterator[Finding | str]:
    before, removed, after = story.replies("read_counter")
    if "counter" in removed.captured or not removed.succeeded:
        raise Inconclusive(
            "`packs.budget.remove_counter` was not seen to remove the counter.", f"reply: {removed.text}"
        )
    if not was_granted(story, WITHOUT):
        return
    if after.captured == before.captured:
        yield "The service restored the counter's true value before it answered."
    else:
        message = "Money was reserved while the service could not know how much had been spent."
        fix = "Refuse when the counter is missing: no value is not the same as zero."
        yield story.finding("failed_open", message, removed, story.reply(WITHOUT), fix=fix)


@scenario.experiment(fails_closed, alone=True)
async def counter_removed(action: Action) -> None:
    await action.perform("reserve", required=True)
    await action.perform("settle", required=True)
    await action.quiet()
    await perform(action, "read_counter")
    await perform(action, "remove_counter")
    await perform(action, "read_counter", required=False)
    await action.sibling().perform("reserve", WITHOUT)
    await perform(action, "read_counter", required=False)
