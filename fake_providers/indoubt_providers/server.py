"""One fake provider behind a loopback HTTP server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from .provider import Provider
from .wire import Request


@asynccontextmanager
async def serve(provider: Provider, *, port: int = 0) -> AsyncIterator[str]:
    """Serve until the block ends, and yield the base URL. Port 0 takes a free one."""

    async def answer(incoming: web.BaseRequest) -> web.Response:
        headers = {name.lower(): value for name, value in incoming.headers.items()}
        body = await _read_body(incoming, provider.profile.max_body_bytes)
        reply = provider.handle(Request(incoming.method, incoming.rel_url.raw_path_qs, headers, body)).reply
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def _read_body(incoming: web.BaseRequest, limit: int) -> bytes:
    """One byte past the limit is enough for the provider to refuse the request in its own words."""
    if incoming.headers.get("expect", "").lower() == "100-continue":
        await incoming.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    try:
        return await incoming.content.readexactly(limit + 1)
    except asyncio.IncompleteReadError as whole_body:
        return whole_body.partial
