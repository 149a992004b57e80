"""HTTP requests, each sent exactly once."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

import aiohttp
import h11
from yarl import URL

from indoubt.service.logs import MAX_OUTPUT
from indoubt.steps.response import Response

# A small accept queue drops connections silently, and the system would try again only after a second.
_CONNECT_LIMITS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 10)


class Client:
    """A connection for each request. If a reused one were dropped, nobody could tell whether the service had read
    the request, and an idle one would block a server that takes one at a time.
    """

    def __init__(self, *, remote: bool = False) -> None:
        """A `remote` host has its certificate checked, and time to accept a connection."""
        self._remote = remote
        # No limit, or a step would spend its time in a queue here. No DNS cache, as a restart may move the service.
        connector = aiohttp.TCPConnector(force_close=True, limit=0, use_dns_cache=False, ssl=remote)
        self._session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), skip_auto_headers=["Content-Type"]
        )
        self._session._retry_connection = False  # aiohttp would send a dropped PUT or DELETE again, unrecorded

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        cookies: dict[str, str],
        limit: float,
        before_last_byte: Callable[[], Awaitable[None]] | None = None,
    ) -> Response:
        """`cookies` are sent, and updated from the reply. Redirects are replies like any other.

        With a `limit` of 0, the connection is closed as soon as the request is written.
        """
        if cookies:
            headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()), **headers}
        if not limit:
            return await _hang_up(method, URL(url), headers, body or b"", verify=self._remote)
        if body and before_last_byte:
            headers = {**headers, "Content-Length": str(len(body))}
        for connect_limit in _CONNECT_LIMITS[-1:] if self._remote else _CONNECT_LIMITS:
            data = _held_back(body, before_last_byte) if body and before_last_byte else body
            timeout = aiohttp.ClientTimeout(total=limit, sock_connect=connect_limit)
            try:
                async with self._session.request(
                    method, URL(url), headers=headers, data=data, allow_redirects=False, timeout=timeout
                ) as reply:
                    return await _read(reply, cookies)
            except aiohttp.ConnectionTimeoutError:
                continue  # nothing was sent
            except aiohttp.ClientSSLError as error:
                return Response(absence=f"TLS with {error.host}:{error.port} failed: {error.os_error}", delivered=False)
            except aiohttp.ClientConnectorError as error:
                return Response(absence=f"could not connect to {error.host}:{error.port}", delivered=False)
            except TimeoutError:
                return Response(absence=f"no reply within {limit:g} s")
            except ValueError as error:
                return Response(absence=f"could not be sent: {error}", delivered=False)
            except aiohttp.ClientError:
                return Response(absence="connection dropped with no reply")
        return Response(absence="the connection was never accepted", delivered=False)


async def _held_back(body: bytes, wait: Callable[[], Awaitable[None]]) -> AsyncIterator[bytes]:
    yield body[:-1]
    await wait()
    yield body[-1:]


async def _hang_up(method: str, url: URL, headers: Mapping[str, str], body: bytes, *, verify: bool) -> Response:
    """aiohttp cannot say when a request has left, so h11 frames it."""
    try:
        fields = [*{"Host": url.raw_authority, **headers}.items(), ("Content-Length", str(len(body)))]
        head = h11.Connection(h11.CLIENT).send(h11.Request(method=method, target=url.raw_path_qs, headers=fields))
        context = ssl.create_default_context if verify else ssl._create_unverified_context
        tls = context() if url.scheme == "https" else None
        _, writer = await asyncio.open_connection(url.host, url.port, ssl=tls)
        writer.write((head or b"") + body)
        writer.close()
        await writer.wait_closed()
    except (OSError, ValueError, h11.ProtocolError) as error:
        return Response(absence=f"could not be sent: {error}", delivered=False)
    return Response(absence="the caller hung up")


async def _read(reply: aiohttp.ClientResponse, cookies: dict[str, str]) -> Response:
    content = bytearray()
    while len(content) < MAX_OUTPUT and (chunk := await reply.content.readany()):
        content += chunk
    for name, cookie in reply.cookies.items():
        if cookie.value and cookie["max-age"] != "0":
            cookies[name] = cookie.coded_value
        else:
            cookies.pop(name, None)
    return Response(
        status=reply.status, body=content.decode(errors="replace"), headers=reply.headers, cookies=dict(cookies)
    )
