"""A procrastinate task and its worker, with the heartbeat shortened from 10 s."""

import asyncio
import logging
import os

import procrastinate
import shop
from payments import SETUP

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=os.environ["DATABASE_URL"]))
retry = procrastinate.RetryStrategy(wait=1, retry_exceptions={OSError})
pay = app.task(name="pay", retry=retry)(shop.pay)


async def retry_stalled_jobs():
    """Its docs make this a periodic task."""
    while SETUP != "defaults":
        for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=2):
            await app.job_manager.retry_job(job)
        await asyncio.sleep(0.5)


async def work():
    async with app.open_async():
        worker = app.run_worker_async(concurrency=8, update_heartbeat_interval=0.3, fetch_job_polling_interval=0.3)
        await asyncio.gather(worker, retry_stalled_jobs())


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    asyncio.run(work())
