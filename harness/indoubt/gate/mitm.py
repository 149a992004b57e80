"""mitmproxy's proxy core on one connection. It holds no fault: every request for a fake goes to the switchboard.

There is no mitmproxy Master, whose context is global, so one process can have any number of gates.
"""

import asyncio
import logging
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any, Protocol

from indoubt.gate.authority import Authority
from indoubt.gate.hosts import Hosts
from indoubt_providers import Reply, Request

# Addons that we never load warn as they are imported, which would fail a pytest run under `-W error`.
with warnings.catch_warnings(action="ignore"):
    from mitmproxy import http, tls
    from mitmproxy.addons.proxyserver import Proxyserver
    from mitmproxy.net.tls import starts_like_tls_record
    from mitmproxy.options import Options
    from mitmproxy.proxy import commands, layer, layers, mode_specs, server
    from mitmproxy.proxy.layers.http import HTTPMode
    from OpenSSL import SSL

_NOWHERE = "fake.invalid"  # requests for a fake are answered or closed here, so this is never dialled

logging.getLogger("mitmproxy").addHandler(logging.NullHandler())  # a killed client is no news


class Gate(Protocol):
    hosts: Hosts

    @property
    def authority(self) -> Authority: ...

    async def exchange(self, provider: str, request: Request, connected: Callable[[], bool]) -> Reply | None: ...

    def bar(self, host: str, reason: str) -> None: ...

    def handshake_ended(self, host: str, *, trusted: bool) -> None: ...


@cache
def _options() -> Options:
    options = Options()
    Proxyserver().load(SimpleNamespace(add_option=options.add_option))  # type: ignore[no-untyped-call]
    options.update(connection_strategy="lazy", body_size_limit="64m")  # type: ignore[no-untyped-call]
    return options


@lru_cache(maxsize=256)
def _tls_context(authority: Authority, host: str) -> SSL.Context:
    """It offers no HTTP/2, so that closing a connection loses one call and no other."""
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.use_certificate(authority.certify(host))
    context.use_privatekey(authority.host_key)
    return context


class HttpConnection(server.LiveConnectionHandler):
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, gate: Gate, provider: str | None
    ) -> None:
        """With no `provider` it is a proxy, and the host that the client asks for decides."""
        super().__init__(reader, writer, _options(), mode_specs.ProxyMode.parse("regular"))
        self.timeout_watchdog.timeout = 24 * 3600  # a hold may outlast mitmproxy's ten idle minutes
        self._reader, self._writer = reader, writer
        self._gate = gate
        self._provider = provider
        self.layer = layers.modes.HttpProxy(self.layer.context)

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if hook.name == "request":
            with self.timeout_watchdog.disarm():
                await self._answer(*hook.args())
        elif handler := _HANDLERS.get(hook.name):
            handler(self, *hook.args())

    def _choose_layer(self, undecided: layer.NextLayer) -> None:
        context = undecided.context
        data: bytes = undecided.data_client()  # type: ignore[no-untyped-call]
        tunnelled = context.server.address
        if tunnelled and self._gate.hosts.passes(tunnelled[0]):
            undecided.layer = layers.TCPLayer(context, ignore=True)
        elif len(data) < 3:
            return
        elif starts_like_tls_record(data):
            undecided.layer = layers.ClientTLSLayer(context)
        elif self._provider or tunnelled or context.client.tls:
            # The preload shims send TLS straight here, with no CONNECT.
            context.server.address = tunnelled or (context.client.sni or _NOWHERE, 443)
            undecided.layer = layers.HttpLayer(context, HTTPMode.transparent)
        else:
            undecided.layer = layers.HttpLayer(context, HTTPMode.regular)

    def _open_tunnel(self, flow: http.HTTPFlow) -> None:
        host = flow.request.host
        if not (self._gate.hosts.provider_of(host) or self._gate.hosts.passes(host)):
            self._refuse(flow)

    def _see_client_hello(self, hello: tls.ClientHelloData) -> None:
        name = hello.client_hello.sni
        if name and not self._provider and not hello.context.server.address and self._gate.hosts.passes(name):
            hello.context.server.address = (name, 443)
            hello.ignore_connection = True

    def _start_tls(self, start: tls.TlsData) -> None:
        start.ssl_conn = SSL.Connection(_tls_context(self._gate.authority, _host_of(start)))
        start.ssl_conn.set_accept_state()

    async def _answer(self, flow: http.HTTPFlow) -> None:
        provider = self._provider or self._gate.hosts.provider_of(flow.request.host)
        if not provider:
            if not self._gate.hosts.passes(flow.request.host):
                self._refuse(flow)
            return
        headers = {name.lower(): value for name, value in flow.request.headers.items()}  # type: ignore[no-untyped-call]
        body = flow.request.get_content(strict=False) or b""
        request = Request(flow.request.method, flow.request.path, headers, body)
        reply = None
        try:
            reply = await self._gate.exchange(provider, request, self._is_connected)
        finally:
            if reply:
                flow.response = http.Response.make(reply.status, reply.body, dict(reply.headers))
                if "connection" in reply.headers:  # mitmproxy would otherwise do as the request asked
                    flow.request.headers["connection"] = reply.headers["connection"]
            else:
                # Closed on the client's side: mitmproxy would turn an upstream failure into a 502.
                self._writer.close()
                if flow.killable:
                    flow.kill()  # type: ignore[no-untyped-call]

    def _refuse(self, flow: http.HTTPFlow) -> None:
        reason = self._gate.hosts.refusal(flow.request.host)
        self._gate.bar(flow.request.host, reason)
        flow.response = http.Response.make(403, f"{reason}\n", {"content-type": "text/plain; charset=utf-8"})
        flow.response.reason = reason.encode("unicode_escape").decode()  # all that a client shows of a refused CONNECT

    def _is_connected(self) -> bool:
        return not (self._reader.at_eof() or self._writer.is_closing())


def _host_of(handshake: tls.TlsData) -> str:
    context = handshake.context
    return context.client.sni or str((context.server.address or context.client.sockname)[0])


_HANDLERS: dict[str, Callable[[HttpConnection, Any], None]] = {
    "next_layer": HttpConnection._choose_layer,
    "http_connect": HttpConnection._open_tunnel,
    "tls_clienthello": HttpConnection._see_client_hello,
    "tls_start_client": HttpConnection._start_tls,
    "tls_established_client": lambda self, data: self._gate.handshake_ended(_host_of(data), trusted=True),
    "tls_failed_client": lambda self, data: self._gate.handshake_ended(_host_of(data), trusted=False),
}
