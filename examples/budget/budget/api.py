"""HTTP. A gateway in front authenticates each caller, sets X-Principal, and guards /operator."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from uuid import UUID

from aiohttp import web

from budget import approvals, charges, clock, db, executions, relay, spending, stripe, upkeep
from budget.refusal import Refusal

_routes = web.RouteTableDef()


class Call:
    """A request's fields, from its path and its JSON body."""

    def __init__(self, request: web.Request, body: object) -> None:
        self._fields = {**(body if isinstance(body, dict) else {}), **request.match_info}
        self._headers = request.headers

    @property
    def principal(self) -> str:
        if not (principal := self._headers.get("X-Principal")):
            raise Refusal(401, "no_principal")
        return principal

    def text(self, name: str) -> str:
        if not (isinstance(value := self._fields.get(name), str) and 0 < len(value) < 256 and value.isprintable()):
            raise Refusal(400, f"bad_{name}")
        return value

    def number(self, name: str) -> int:
        if not (type(value := self._fields.get(name)) in (int, float) and 0 <= value < 2**31 and value % 1 == 0):
            raise Refusal(400, f"bad_{name}")
        return int(value)

    def uuid(self, name: str) -> UUID:
        try:
            return UUID(self.text(name))
        except ValueError:
            raise Refusal(400, f"bad_{name}") from None


def route(method: str, path: str, work: Callable[[Call], Awaitable[object]]) -> None:
    @_routes.route(method, path)
    async def handle(request: web.Request) -> web.Response:
        try:
            body = json.loads(await request.read() or "{}")
        except ValueError:
            return web.json_response({"code": "bad_json"}, status=400)
        try:
            return web.json_response(text=json.dumps(await work(Call(request, body)), default=str))
        except Refusal as refusal:
            return web.json_response({"code": refusal.code}, status=refusal.status)


route(
    "PUT", "/charges/{id}", lambda c: charges.submit(c.principal, c.text("id"), c.number("amount"), c.text("currency"))
)
route("GET", "/charges/{id}", lambda c: charges.show(c.principal, c.text("id")))
route("POST", "/approvals", lambda c: approvals.issue(c.principal, c.number("amount")))
route("POST", "/approvals/{id}/consume", lambda c: approvals.consume(c.principal, c.uuid("id"), c.number("amount")))
route("POST", "/executions", lambda c: executions.bind(c.principal))
route("POST", "/reservations", lambda c: spending.reserve(c.principal, c.uuid("execution"), c.number("amount")))
route("POST", "/reservations/{id}/settle", lambda c: spending.settle(c.principal, c.uuid("id"), c.number("amount")))
route("GET", "/budget", lambda _: spending.balance())
route("GET", "/operator/unknowns", lambda _: charges.unknowns())
route("POST", "/operator/unknowns/{of}/{id}", lambda c: charges.resolve(c.text("of"), c.text("id"), c.text("verdict")))
route("GET", "/operator/dead-letters", lambda _: relay.dead_letters())
route("POST", "/operator/counter/rebuild", lambda _: relay.rebuild_counter())
route("POST", "/operator/upkeep", lambda _: upkeep.once())
if clock.MOVABLE:
    route("POST", "/test/clock", lambda c: clock.advance(c.number("advance")))


@_routes.get("/metrics")
async def metrics(_: web.Request) -> web.Response:
    return web.Response(text=upkeep.metrics())


async def _lifetime(_: web.Application) -> AsyncIterator[None]:
    await db.query("SELECT FROM budget")  # fail now if the stores were never set up
    if clock.MOVABLE:
        await clock.advance(0)
    background = asyncio.create_task(upkeep.forever())
    yield
    background.cancel()
    await stripe.close()


def serve(port: int) -> None:
    app = web.Application()
    app.add_routes(_routes)
    app.cleanup_ctx.append(_lifetime)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None)
