"""The web side and a Temporal worker, in one process."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import shop
from checkout import Checkout
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

QUEUE = os.environ["DB"]  # new for each fresh service, so the server need not be emptied


async def main():
    client, loop = await Client.connect(os.environ["TEMPORAL_ADDRESS"]), asyncio.get_running_loop()

    def start(order, amount):
        starting = client.start_workflow(Checkout.run, args=[order, amount], id=order, task_queue=QUEUE)
        asyncio.run_coroutine_threadsafe(starting, loop).result()

    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[Checkout],
        activities=[activity.defn(shop.pay)],
        activity_executor=ThreadPoolExecutor(100),
        max_cached_workflows=0,  # or a killed worker's workflows wait 10 s for it
    ):
        await asyncio.to_thread(shop.serve, start)


if __name__ == "__main__":
    asyncio.run(main())
