"""Fakes on real loopback sockets, with the official SDKs pointed at them."""

import asyncio
import threading
from contextlib import AsyncExitStack

import pytest
import resend
import stripe

from indoubt_providers import Provider, load_profile
from indoubt_providers.server import serve


@pytest.fixture
def serving(monkeypatch):
    """A function that serves a provider until the test ends and returns its URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    servers = AsyncExitStack()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(timeout=10)

    try:
        yield lambda provider: run(servers.enter_async_context(serve(provider)))
        run(servers.aclose())
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture
def fake_stripe(serving, monkeypatch):
    # The lag is long so that only moving the clock ends it.
    provider = Provider(load_profile("stripe"), lag=600)
    monkeypatch.setattr(stripe, "api_base", serving(provider))
    monkeypatch.setattr(stripe, "api_key", provider.profile.api_key)
    monkeypatch.setattr(stripe, "max_network_retries", 0)
    return provider


@pytest.fixture
def fake_resend(serving, monkeypatch):
    provider = Provider(load_profile("resend"))
    monkeypatch.setattr(resend, "api_url", serving(provider))
    monkeypatch.setattr(resend, "api_key", provider.profile.api_key)
    return provider
