"""A Huey task that is retried when it raises."""

import os

import shop
from huey import RedisHuey

huey = RedisHuey("shop", url=os.environ["REDIS_URL"])


@huey.task(retries=1000, retry_delay=0.3)
def pay(order, amount):
    shop.pay(order, amount)
