"""Requests to the provider: within the rate cap, patient with a 429, and timed."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from yarl import URL

from indoubt.config.placeholders import fill
from indoubt.config.probe import Request
from indoubt.errors import Inconclusive
from indoubt.probing.target import Target
from indoubt.steps.body import body_of
from indoubt.steps.http import Client
from indoubt.steps.response import Response
from indoubt.wording import quoted

Progress = Callable[[str], None]

_LONGEST_PAUSE = 300.0
_MOST_ATTEMPTS = 30
_AT_A_TIME = 4
# How long copies wait for one more to connect. A server that takes few connections must not hold up those it has.
_GATHERING, _REMOTE_GATHERING = 0.04, 0.5
_NOT_ABOUT_THE_KEY = (401, 403, 408, 429)


@dataclass(frozen=True)
class Exchange:
    request: str
    response: Response
    sent: float
    answered: float
    delayed: bool = False  # the provider asked for a pause first

    @property
    def status(self) -> int:
        return self.response.status or 0

    @property
    def accepted(self) -> bool:
        return 200 <= self.status < 300

    @property
    def refused(self) -> bool:
        return 400 <= self.status < 500 and self.status not in _NOT_ABOUT_THE_KEY

    @property
    def decided(self) -> bool:
        return self.accepted or self.refused


class Sender:
    def __init__(self, target: Target, progress: Progress) -> None:
        self._target, self._progress = target, progress
        self._client = Client(remote=bool(target.remote_hosts))
        self._interval = 1 / target.rate
        self._turn = asyncio.Lock()
        self._room = asyncio.Semaphore(_AT_A_TIME)
        self._free_at = self._paused_until = 0.0
        self.requests = 0
        self.pauses: list[tuple[float, float]] = []  # from and until, as the provider asked

    async def close(self) -> None:
        await self._client.close()

    def describe(self, exchange: Exchange) -> str:
        mask = self._target.secrets.mask
        return f"{quoted(mask(exchange.request), 200)} -> {quoted(mask(str(exchange.response)[:4000]), 160)}"

    async def send(
        self,
        step: Request,
        own: Mapping[str, Any],
        *,
        url: URL | None = None,
        headers: Mapping[str, str] | None = None,
        hang_up: bool = False,
    ) -> Exchange:
        pauses = len(self.pauses)
        paused = time.monotonic() < self._paused_until
        for _ in range(_MOST_ATTEMPTS):
            async with self._room:
                await self._wait_for_turn(1)
                exchange = await self._once(step, own, url, headers, hang_up=hang_up)
            if not self._asks_for_pause(exchange):
                delayed = paused or len(self.pauses) != pauses
                return Exchange(exchange.request, exchange.response, exchange.sent, exchange.answered, delayed)
        raise Inconclusive(
            f"The provider turned one request away {_MOST_ATTEMPTS} times. Lower `rate`.", self.describe(exchange)
        )

    async def together(self, step: Request, own: Mapping[str, Any], copies: int, gap: float = 0) -> list[Exchange]:
        """With no `gap`, each copy waits with its last byte unsent until all are that far. None is sent again."""
        await self._wait_for_turn(copies)
        release, arrived = asyncio.Event(), asyncio.Semaphore(0)

        async def hold() -> None:
            arrived.release()
            await release.wait()

        async def one_more_arrives() -> bool:
            with suppress(TimeoutError):
                return await asyncio.wait_for(arrived.acquire(), _REMOTE_GATHERING if remote else _GATHERING)
            return False

        remote, sending = bool(self._target.remote_hosts), []
        for _ in range(copies):
            sending.append(
                asyncio.create_task(self._once(step, own, None, None, before_last_byte=None if gap else hold))
            )
            if gap:
                await asyncio.sleep(gap)
            elif not remote:
                # One connection at a time: a burst overflows a small accept queue, which costs seconds.
                if not release.is_set() and not await one_more_arrives() and len(sending) > 2:
                    release.set()
                await asyncio.sleep(0.001)
        for _ in range(copies if remote and not gap else 0):
            if not await one_more_arrives():
                break
        release.set()
        exchanges = await asyncio.gather(*sending)
        for exchange in exchanges:
            self._asks_for_pause(exchange)
        return exchanges

    async def _once(
        self,
        step: Request,
        own: Mapping[str, Any],
        url: URL | None,
        on_top: Mapping[str, str] | None,
        *,
        hang_up: bool = False,
        before_last_byte: Callable[[], Awaitable[None]] | None = None,
    ) -> Exchange:
        assert step.http
        target, method = self._target, step.http.method
        values = target.values | dict(own)
        url = url or target.url_of(step, own)
        headers, body = body_of(step, values)
        for written in (target.spec.headers, step.headers, on_top or {}):
            headers |= {name: fill(text, values) for name, text in written.items()}
        headers = dict({name.lower(): (name, text) for name, text in headers.items()}.values())
        target.secrets.add_named(headers)
        self.requests += 1
        sent, limit = time.time(), 0 if hang_up else target.spec.timeout
        response = await self._client.send(method, str(url), headers, body, {}, limit, before_last_byte)
        key = "" if step is target.spec.effects else own["id"]
        shown = key if len(key) <= 36 else f"{key[:8]}...{key[-4:]}, {len(key)} long"
        words = [method, url.path_qs, key and f"[key {shown}]", (body or b"").decode()]
        return Exchange(" ".join(filter(None, words)), response, sent, time.time())

    async def _wait_for_turn(self, requests: int) -> None:
        async with self._turn:
            # The loop cannot sleep for less than a millisecond, so a little is taken on credit.
            while (wait := max(self._free_at - 0.005, self._paused_until) - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._free_at = max(self._free_at, time.monotonic()) + requests * self._interval

    def _asks_for_pause(self, exchange: Exchange) -> bool:
        """A 503 may have had its effect, so it is heeded and not sent again."""
        asked = retry_after(exchange.response.headers.get("Retry-After"), time.time())
        if exchange.status != 429 and (exchange.status != 503 or asked is None):
            return False
        pause = 1.0 if asked is None else asked
        if pause > _LONGEST_PAUSE:
            raise Inconclusive(f"The provider asks for a pause of {pause:.0f} s. Try later.", self.describe(exchange))
        if time.monotonic() >= self._paused_until:
            self._progress(f"the provider answered {exchange.status}: pausing for {pause:g} s")
        self._paused_until = max(self._paused_until, time.monotonic() + pause)
        self.pauses.append((time.time(), time.time() + pause))
        return exchange.status == 429


def retry_after(header: str | None, now: float) -> float | None:
    for read in (float, lambda text: parsedate_to_datetime(text).timestamp() - now):
        with suppress(ValueError):
            return max(0.0, read(header or ""))
    return None
