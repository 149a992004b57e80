"""mitmproxy's proxy core on one connection. It holds no policy: every request goes to the switchboard.

There is no mitmproxy Master, whose context is global, so one process can have any number of gates.
"""

import asyncio
import warnings
from collections.abc import Awaitable, Callable
from functools import cache
from types import SimpleNamespace

from indoubt_providers import Reply, Request

# Addons that we never load warn as they are imported, which would fail a pytest run under `-W error`.
with warnings.catch_warnings(action="ignore"):
    from mitmproxy import http
    from mitmproxy.addons.proxyserver import Proxyserver
    from mitmproxy.options import Options
    from mitmproxy.proxy import commands, mode_specs, server
    from mitmproxy.proxy.layers.http import HttpLayer, HTTPMode

Exchange = Callable[[Request, Callable[[], bool]], Awaitable[Reply | None]]

_NOWHERE = "fake.invalid"  # every request is answered or closed here, so this is never dialled


@cache
def _options() -> Options:
    options = Options()
    Proxyserver().load(SimpleNamespace(add_option=options.add_option))  # type: ignore[no-untyped-call]
    options.update(connection_strategy="lazy", body_size_limit="64m")  # type: ignore[no-untyped-call]
    return options


class HttpConnection(server.LiveConnectionHandler):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, exchange: Exchange) -> None:
        super().__init__(reader, writer, _options(), mode_specs.ProxyMode.parse(f"reverse:http://{_NOWHERE}"))
        context = self.layer.context
        context.layers.clear()
        context.server.address = (_NOWHERE, 80)
        self.layer = HttpLayer(context, HTTPMode.transparent)
        self._reader, self._writer = reader, writer
        self._exchange = exchange

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if hook.name != "request":
            return
        flow: http.HTTPFlow = hook.args()[0]
        headers = {name.lower(): value for name, value in flow.request.headers.items()}  # type: ignore[no-untyped-call]
        request = Request(
            flow.request.method, flow.request.path, headers, flow.request.get_content(strict=False) or b""
        )
        reply = None
        try:
            with self.timeout_watchdog.disarm():
                reply = await self._exchange(request, self._is_connected)
        finally:
            if reply:
                flow.response = http.Response.make(reply.status, reply.body, dict(reply.headers))
            else:
                # Closed on the client's side: mitmproxy would turn an upstream failure into a 502.
                self._writer.close()
                if flow.killable:
                    flow.kill()  # type: ignore[no-untyped-call]

    def _is_connected(self) -> bool:
        return not (self._reader.at_eof() or self._writer.is_closing())
