"""Steps share one HTTP client, and nothing of one step may reach another through it."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from indoubt.steps.http import Client

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nSet-Cookie: sid=ann\r\n\r\n"


@asynccontextmanager
async def serving(answer):
    """Reads one request from each connection and closes it unannounced. Gives `send` and the requests."""
    heard = []

    async def handle(reader, writer):
        try:
            heard.append(request := await reader.readuntil(b"\r\n\r\n"))
            writer.write(await answer(heard))
            if request.startswith(b"GET /linger"):
                await reader.read(1)  # closes just as a second request arrives
        except asyncio.IncompleteReadError:
            pass  # a slow connect, given up
        finally:
            writer.close()

    client = Client()
    async with await asyncio.start_server(handle, "127.0.0.1", 0, backlog=200) as server:
        url = f"http://localhost:{server.sockets[0].getsockname()[1]}"  # a cookie jar would ignore an IP address

        def send(method="GET", path="/", cookies=None, limit=10):
            return client.send(method, url + path, {}, None, {} if cookies is None else cookies, limit)

        try:
            yield send, heard
        finally:
            await client.close()


async def ok(_):
    return OK


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
def test_a_dropped_request_is_not_sent_again(method):
    async def drop_the_second(heard):
        return b"" if len(heard) == 2 else OK

    async def main():
        async with serving(drop_the_second) as (send, heard):
            await send(method)
            assert (await send(method)).absence == "connection dropped with no reply"
            assert len(heard) == 2

    asyncio.run(main())


def test_an_idle_close_that_crosses_the_next_request_costs_no_reply():
    async def main():
        async with serving(ok) as (send, _):
            assert [(await send(path="/linger")).status for _ in range(3)] == [200] * 3

    asyncio.run(main())


def test_cookies_stay_with_their_principal():
    async def main():
        async with serving(ok) as (send, heard):
            ann, bob = {}, {}
            for cookies in (ann, bob, ann):
                await send(cookies=cookies)
            assert [b"sid=ann" in request for request in heard] == [False, False, True]

    asyncio.run(main())


def test_no_step_waits_for_another():
    at_once = 120  # aiohttp's own limit is 100

    async def main():
        everyone = asyncio.Barrier(at_once)

        async def when_all_are_here(_):
            await everyone.wait()
            return OK

        async with serving(when_all_are_here) as (send, _):
            assert {reply.status for reply in await asyncio.gather(*(send() for _ in range(at_once)))} == {200}

    asyncio.run(main())


def test_a_step_that_hangs_up_still_arrives():
    async def main():
        arrived = asyncio.Event()

        async def note(_):
            arrived.set()
            return b""

        async with serving(note) as (send, _):
            assert (await send("POST", limit=0)).absence == "the caller hung up"
            await asyncio.wait_for(arrived.wait(), 10)

    asyncio.run(main())
