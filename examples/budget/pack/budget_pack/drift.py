"""The counter and the ledger are two records of one sum. When they differ, somebody must be able to see it."""

from collections.abc import Iterator

from budget_pack.settings import READ_COUNTER, perform, step
from indoubt import Action, Finding, Inconclusive, Scenario, Story

scenario = Scenario(
    "drift-shows",
    "A difference between the counter and the ledger shows in the drift metric.",
    needs=(READ_COUNTER, step("raise_counter"), step("drift", "drift")),
    about="settlements",
)


def is_published(story: Story) -> Iterator[Finding]:
    differences = []
    for counter, balance, metric in zip(*map(story.replies, ("read_counter", "balance", "drift")), strict=True):
        differences.append(abs(int(counter.captured["counter"]) - int(balance.captured["spent"])))
        if abs(float(metric.captured["drift"])) != differences[-1]:  # either sign will do
            message = f"Counter and ledger differ by {differences[-1]}, and the metric says {metric.captured['drift']}."
            fix = "Compare the counter with the ledger every interval, and publish the difference."
            yield story.finding("misreported", message, counter, balance, metric, fix=fix)
    if differences[0] == differences[1]:
        raise Inconclusive("`packs.budget.raise_counter` left no difference between the counter and the ledger.")


async def reconcile_and_read(action: Action) -> None:
    await action.quiet()
    await perform(action, "read_counter")
    await action.perform("balance", required=True)
    await perform(action, "drift")


@scenario.experiment(is_published, alone=True)
async def counter_raised(action: Action) -> None:
    await action.perform("reserve", required=True)
    await action.perform("settle", required=True)
    await reconcile_and_read(action)
    await perform(action.sibling(), "raise_counter")
    await reconcile_and_read(action)
