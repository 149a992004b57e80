"""The workflow, apart from the app because Temporal's sandbox imports its module again."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy


@workflow.defn
class Checkout:
    @workflow.run
    async def run(self, order: str, amount: int) -> None:
        await workflow.execute_activity(
            "pay",
            args=[order, amount],
            start_to_close_timeout=timedelta(seconds=3),
            retry_policy=RetryPolicy(backoff_coefficient=1),
        )
