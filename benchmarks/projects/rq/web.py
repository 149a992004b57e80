import os

import shop
from payments import SETUP
from redis import Redis
from rq import Queue, Retry

queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"]))
retry = None if SETUP == "defaults" else Retry(max=1000)
shop.serve(lambda order, amount: queue.enqueue(shop.pay, order, amount, retry=retry))
