"""A FastAPI app that defers each new order's charge."""

from contextlib import asynccontextmanager

import shop
import tasks
from fastapi import FastAPI
from pydantic import BaseModel


class Order(BaseModel):
    id: str
    amount: int


@asynccontextmanager
async def connected(_):
    async with tasks.app.open_async():
        yield


app = FastAPI(lifespan=connected)


@app.post("/orders")
async def submit(order: Order):
    if shop.state(order.id) == "absent":
        await tasks.pay.defer_async(order=order.id, amount=order.amount)
        shop.add(order.id, order.amount)
    return status(order.id)


@app.get("/orders/{order}")
def status(order: str):
    return {"state": shop.state(order)}
