"""The harness as the service's caller: it fills a step in, logs in where needed, and sends it."""

import asyncio
import shlex
from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from indoubt.config.placeholders import fill, names_in
from indoubt.config.steps import Step
from indoubt.errors import Inconclusive
from indoubt.history.secrets import Secrets
from indoubt.service.control import ServiceControl
from indoubt.service.settings import Settings
from indoubt.steps.body import body_of
from indoubt.steps.response import Response
from indoubt_providers import Callback
lazy from indoubt.steps.http import Client  # slow, so not before the service is launched

STEP_LIMIT = 60.0
HANG_UP = 0.0  # as a limit: send the step, and never learn what came of it
_CALLBACK_LIMIT = 10.0

Announce = Callable[[str], None]


@dataclass
class _Session:
    cookies: dict[str, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    since_start: int | None = None  # which start of the service it logged in to
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Caller:
    def __init__(
        self, settings: Settings, service: ServiceControl, secrets: Secrets, first: Caller | None = None
    ) -> None:
        """`first` calls another instance of the service, whose sessions should hold at this one too."""
        self._first = first
        self._settings = settings
        self._service = service
        self._spec = settings.config.service
        self._secrets = secrets
        self.launcher: list[str] = []  # goes before each command
        self._sessions: defaultdict[str, _Session] = defaultdict(_Session)
        self._client: Client | None = None

    @property
    def _http(self) -> Client:
        if not self._client:
            self._client = Client()
        return self._client

    async def close(self) -> None:
        """It can be used again afterwards."""
        client, self._client = self._client, None
        if client:
            await client.close()

    async def succeeds(self, step: Step) -> bool:
        """For readiness: no login, and no shared headers that need one."""
        return (await self._send(step, {}, _Session(), self._spec.headers, 5, None)).succeeded

    async def perform(
        self, step: Step, values: Mapping[str, Any], announce: Announce | None = None, limit: float = STEP_LIMIT
    ) -> Response:
        """`announce` is given the request in words just before it goes."""
        session = await self._session_of(values["principal"])
        logged_in = session.since_start
        response = await self._send(step, values, session, self._spec.headers, limit, announce)
        if self._spec.login and response.status in (401, 403) and logged_in != self._service.starts:
            # The service kept its sessions in memory, and a restart forgot them.
            await self._log_in(session, values["principal"])
            response = await self._send(step, values, session, self._spec.headers, limit, None)
        return response

    async def call_back(self, provider: str, sign: Callable[[str], Callback]) -> int | None:
        """As the provider, not as a principal. Gives the service's status."""
        webhook = self._settings.config.providers[provider].webhook
        assert webhook
        url = self._url(fill(webhook.target, self._settings.values))
        callback = sign(url)
        return (await self._http.send(webhook.method, url, callback.headers, callback.body, {}, _CALLBACK_LIMIT)).status

    def _url(self, target: str) -> str:
        return self._settings.url + target if target.startswith("/") else target

    async def _session_of(self, principal: str) -> _Session:
        session = self._sessions[principal]
        if session.since_start is None and self._first:
            shared = await self._first._session_of(principal)
            session.cookies, session.values, session.since_start = dict(shared.cookies), dict(shared.values), 0
        elif session.since_start is None:
            await self._log_in(session, principal)
        return session

    async def _log_in(self, session: _Session, principal: str) -> None:
        async with session.lock:
            if session.since_start == self._service.starts:
                return
            for step in self._spec.login:
                sent: list[str] = []
                response = await self._send(step, {"principal": principal}, session, {}, STEP_LIMIT, sent.append)
                captured = response.captures(step)
                for value in [*captured.values(), *session.cookies.values()]:
                    self._secrets.add(value if isinstance(value, str) else "")
                if session.since_start is None:  # the second time, a sign-up step is rightly refused
                    require_success("service.login", step, sent[0], response)
                session.values |= captured
            session.since_start = self._service.starts

    async def _send(
        self,
        step: Step,
        own: Mapping[str, Any],
        session: _Session,
        shared_headers: Mapping[str, str],
        limit: float,
        announce: Announce | None,
    ) -> Response:
        values = ChainMap(dict(own), session.values, self._settings.values)
        if step.run:
            arguments = [fill(argument, values) for argument in step.run]
            if announce:
                announce(shlex.join(arguments))
            response = await self._run([*self.launcher, *arguments], limit or STEP_LIMIT)
            return response if limit else Response(absence="the caller never read the output")
        assert step.http
        method, template = step.http

        def escape(name: str, value: str) -> str:
            is_address = name in self._settings.values or template.startswith(f"{{{name}}}")
            return value if is_address else quote(value, safe="")

        target = fill(template, values, escape)
        url = self._url(target)
        headers, body = body_of(step, values)
        provider_headers = self._provider_headers(url)
        if provider_headers is None:
            usable = {name: text for name, text in shared_headers.items() if all(n in values for n in names_in(text))}
            headers |= {name: fill(text, values) for name, text in usable.items()}
        headers |= provider_headers or {}
        headers |= {name: fill(text, values) for name, text in step.headers.items()}
        headers = dict({name.lower(): (name, text) for name, text in headers.items()}.values())
        self._secrets.add_named(headers)
        if announce:
            announce(f"{method} {target} {(body or b'').decode()}".rstrip())
        cookies = session.cookies if provider_headers is None else {}
        return await self._http.send(method, url, headers, body, cookies, limit)

    async def _run(self, arguments: list[str], limit: float) -> Response:
        status, output, errors = await self._service.tree.run(arguments, self._settings.env, limit)
        if status is None:
            return Response(absence=f"no exit within {limit:g} s")
        if status < 0:
            return Response(absence=f"killed by signal {-status}")
        return Response(exit=status, body=output, errors=errors)

    def _provider_headers(self, url: str) -> Mapping[str, str] | None:
        """A step that goes straight to a fake gets that fake's credentials, and none of the service's."""
        config = self._settings.config
        for name in config.providers:
            if url.startswith(self._settings.values[f"{name}.url"] + "/"):
                return config.profile(name).auth_headers
        return None


def require_success(key: str, step: Step, request: str, response: Response) -> None:
    """For steps that only set the scene: they must work, and yield all that they capture."""
    exchange = f"request: {request}\nreply:   {response}"
    if not response.succeeded:
        raise Inconclusive(f"`{key}` failed. Change that entry, or the service's test data.", exchange)
    for name in step.capture.keys() - response.captures(step).keys():
        raise Inconclusive(f"`{key}.capture.{name}` found nothing in the reply. Change that entry.", exchange)
