"""The only worker. RQ's lease is at least 60 s, so its own cleanup is run at the start as if an hour had passed."""

import os
import time

import shop  # noqa: F401 (imported once, not by each job's process)
from redis import Redis
from rq import Queue, Worker

queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"]))
queue.started_job_registry.cleanup(time.time() + 3600)
Worker([queue], connection=queue.connection).work()
