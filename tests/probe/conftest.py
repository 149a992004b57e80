import asyncio
import threading
import time
from types import SimpleNamespace

import pytest

from indoubt import probe
from indoubt.probing import effects, sender, session, window
from indoubt_providers import clock as fakes_clock
from probe.vendor import CLAIMS, EFFECTS, KEY, VOLLEYS, serving, write_config


@pytest.fixture
def probed(tmp_path):
    def run(vendor, claims=CLAIMS, more=EFFECTS, key=KEY, watch="0", **options):
        with serving(vendor.answer) as url:
            return probe(write_config(tmp_path, url, claims, more, watch), environ={"PROVIDER_KEY": key}, **options)

    return run


@pytest.fixture(autouse=True)
def volleys_are_announced(monkeypatch):
    def together(self, step, own, copies, gap=0, send=sender.Sender.together):
        if copies > 2:
            VOLLEYS[own["id"]] = [], threading.Event()
        return send(self, step, own, copies, gap)

    monkeypatch.setattr(sender.Sender, "together", together)


@pytest.fixture
def clock(monkeypatch):
    """A wall clock for the probe and the fakes. It stands while a request is out, then jumps to the next age."""
    state = SimpleNamespace(now=time.time(), busy=0, awaited=[])

    def now():
        state.now += 1e-6
        return state.now

    def counted(send):
        async def wrapper(*arguments, **options):
            state.busy += 1
            try:
                return await send(*arguments, **options)
            finally:
                state.busy -= 1

        return wrapper

    async def reaches(self, moment):
        state.awaited.append(moment)
        while state.now < moment and not self._over.is_set():
            await asyncio.sleep(0.02)
            if not state.busy and moment == min(state.awaited):
                state.now = max(state.now, moment)
        state.awaited.remove(moment)
        return state.now >= moment

    def asks_for_pause(self, exchange, heed=sender.Sender._asks_for_pause):
        if asked := heed(self, exchange):
            state.now += 1  # as if each Retry-After were a second
        return asked

    for module in (effects, sender, session, window, fakes_clock):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=now, monotonic=time.monotonic))
    for name in ("send", "together"):
        monkeypatch.setattr(sender.Sender, name, counted(getattr(sender.Sender, name)))
    monkeypatch.setattr(sender.Sender, "_asks_for_pause", asks_for_pause)
    monkeypatch.setattr(window.Window, "_reaches", reaches)
    return lambda: state.now
