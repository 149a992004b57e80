"""A Celery task on Redis that is retried when no reply comes, with its timers shortened."""

import os

import shop
from celery import Celery
from payments import SETUP

app = Celery("shop", broker=os.environ["REDIS_URL"])
app.conf.task_acks_late = SETUP != "defaults"
# By default a dead worker's messages return after an hour, and are looked for every 100 s.
app.conf.broker_transport_options = {
    "visibility_timeout": 2,
    "unacked_restore_interval": 0.5,
    "unacked_restore_throttle": 1,
    "unacked_mutex_expire": 1,
}


@app.task(name="pay", autoretry_for=(OSError,), max_retries=None, default_retry_delay=0.5)
def pay(order, amount):
    shop.pay(order, amount)


if __name__ == "__main__":
    shop.serve(pay.delay)
