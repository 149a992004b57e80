"""A mitmdump addon. `POST /_fault` sets what each call to Stripe meets, and `POST /_held` waits until one is held."""

import asyncio

from mitmproxy import http


def is_for_stripe(flow):
    return flow.request.path.startswith("/v1/")


class Faults:
    def __init__(self):
        self.set({})

    def set(self, fault):
        self.fault, self.held, self.lifted = fault, asyncio.Event(), asyncio.Event()

    async def request(self, flow):
        if flow.request.path == "/_fault":
            self.lifted.set()
            self.set(flow.request.json())
        elif flow.request.path == "/_held":
            await self.held.wait()
        elif self.fault and is_for_stripe(flow):
            if self.fault["late"]:
                flow.request.headers["Land-Late"] = "yes"
            if not self.fault["applied"]:
                await self.strike(flow)
        if flow.request.path.startswith("/_"):
            flow.response = http.Response.make(200, b'{"ok": true}')

    async def response(self, flow):
        if self.fault.get("applied") and is_for_stripe(flow):
            await self.strike(flow)

    async def strike(self, flow):
        reply = self.fault["reply"]
        if reply == "hold":
            self.held.set()
            await self.lifted.wait()
        if isinstance(reply, int):
            flow.response = http.Response.make(reply, b"<html>" if reply in (200, 502) else b'{"error": {}}')
        elif flow.killable:
            flow.kill()


addons = [Faults()]
