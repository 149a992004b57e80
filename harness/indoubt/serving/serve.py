"""Opens the sockets, says where they are, and waits for a signal."""

import asyncio
import gc
import os
import signal
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from aiohttp import ClientSession

from indoubt.errors import ConfigError
from indoubt.serving.control import PREFIX
from indoubt.serving.plan import Plan, as_options
from indoubt.serving.station import Station, spare_the_collector
from indoubt_providers import Reply, Request
from indoubt_providers.server import serve_http
lazy from indoubt.gate.authority import Authority
lazy from indoubt.gate.listeners import Listeners
lazy from indoubt_providers.smtp_server import serve_smtp

_LOOPBACK = "127.0.0.1"


async def serve(plan: Plan) -> None:
    gc.callbacks.append(spare_the_collector)
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        station = Station(plan, await stack.enter_async_context(ClientSession()))
        profile = station.provider.profile
        url = control = await (_behind_gate if plan.fault else _alone)(plan, station, stack)
        if profile.protocol != "http":

            async def answer(request: Request) -> Reply:
                return station.control.answer(request)

            control = await _opened(stack, serve_http(answer, 2**16, plan.control_port), "--control-port")
        stack.callback(station.close)
        lines = {"url": url, "api_key": profile.api_key, "control": control + PREFIX.rstrip("/")}
        if plan.webhook:
            lines["webhook_secret"] = profile.webhook_secret
        print(*(f"{name}={value}" for name, value in lines.items()), sep="\n", flush=True)
        await stop.wait()


async def _alone(plan: Plan, station: Station, stack: AsyncExitStack) -> str:
    port, profile = plan.config.providers[plan.name].port or 0, station.provider.profile
    if profile.protocol == "smtp":
        authority = Authority()
        station.control.ca_pem = authority.pem
        return await _opened(stack, serve_smtp(station.provider, port, authority.server_context(_LOOPBACK)), "--port")

    async def answer(request: Request) -> Reply:
        reply = await station.exchange(plan.name, request, lambda: True)
        assert reply, "only a fault withholds a reply"
        return reply

    return await _opened(stack, serve_http(answer, profile.max_body_bytes, port), "--port")


async def _behind_gate(plan: Plan, station: Station, stack: AsyncExitStack) -> str:
    listeners = Listeners()
    listeners.board = station
    stack.push_async_callback(listeners.close)
    try:
        await listeners.listen(plan.config, plan.name)
    except ConfigError as error:
        raise as_options(error, plan.name) from None
    station.control.ca_pem = listeners.authority.pem
    host, port = listeners.addresses[plan.name]
    return f"{station.provider.profile.protocol}://{host}:{port}"


async def _opened(stack: AsyncExitStack, server: AbstractAsyncContextManager[str], option: str) -> str:
    try:
        return await stack.enter_async_context(server)
    except OSError as error:
        raise ConfigError(f"{option}: cannot listen there: {os.strerror(error.errno or 0)}") from None
