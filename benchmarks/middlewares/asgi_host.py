"""Charges and refunds behind an ASGI middleware with a window of 3 s: python asgi_host.py PACKAGE PORT"""

import asyncio
import sys
import uuid

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

WINDOW, WORK = 3, 0.02

app = FastAPI()
made: dict[str, list[dict]] = {"charges": [], "refunds": []}


@app.post("/{kind}")
async def create(kind: str, request: Request) -> JSONResponse:
    payload = await request.json()
    if payload.get("card") == "declined":
        return JSONResponse({"error": "declined"}, 402)
    await asyncio.sleep(WORK)
    made[kind].append(row := {"id": uuid.uuid4().hex, **payload})
    return JSONResponse(row, 201)


@app.get("/charges")
async def charges() -> JSONResponse:
    return JSONResponse({"data": made["charges"]})


if sys.argv[1] == "asgi-idempotency-header":
    from idempotency_header_middleware import IdempotencyHeaderMiddleware
    from idempotency_header_middleware.backends.memory import MemoryBackend

    app.add_middleware(IdempotencyHeaderMiddleware, backend=MemoryBackend(expiry=WINDOW))
else:
    from fastapi_idempotency_key import IdempotencyMiddleware

    app.add_middleware(IdempotencyMiddleware, default_ttl=WINDOW)

uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="critical")
