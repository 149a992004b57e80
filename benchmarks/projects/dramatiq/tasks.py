"""A Dramatiq actor on Redis, with its timers shortened."""

import os

import dramatiq
import shop
from dramatiq.brokers.redis import RedisBroker

# By default a dead worker's messages return after 60 s, and only on one command in a thousand.
dramatiq.set_broker(RedisBroker(url=os.environ["REDIS_URL"], heartbeat_timeout=2000, maintenance_chance=1_000_000))
pay = dramatiq.actor(shop.pay, max_retries=1000, min_backoff=200, max_backoff=400)

if __name__ == "__main__":
    shop.serve(pay.send)
