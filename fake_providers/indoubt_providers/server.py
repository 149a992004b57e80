"""One fake provider behind a loopback HTTP server."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from aiohttp import web

from .provider import Provider
from .wire import Reply, Request


def serve(provider: Provider, *, port: int = 0) -> AbstractAsyncContextManager[str]:
    """Serve until the block ends, and yield the base URL. Port 0 takes a free one."""

    async def answer(request: Request) -> Reply:
        return provider.handle(request).reply

    return serve_http(answer, provider.profile.max_body_bytes, port)


@asynccontextmanager
async def serve_http(
    answer: Callable[[Request], Awaitable[Reply]], max_body_bytes: int, port: int
) -> AsyncIterator[str]:
    async def handle(incoming: web.BaseRequest) -> web.Response:
        headers = {name.lower(): value for name, value in incoming.headers.items()}
        body = await _read_body(incoming, max_body_bytes)
        reply = await answer(Request(incoming.method, incoming.rel_url.raw_path_qs, headers, body))
        return web.Response(status=reply.status, headers=reply.headers, body=reply.body)

    # Answers take no time, so all that a shutdown could wait for is a client that never finishes its request.
    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=0.1)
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
