"""Stripe on the wire: forms in, JSON out, `expand`, the error envelope and the request headers."""

from typing import Any

from ...decoding import decode_form, decode_json, flatten, nest
from ...dialect import Call, Dialect, Json, Route, Router
from ...errors import Refusal
from ...wire import Callback, Notice, Reply, Request
from . import charges, customers, events, intents, invoices, params, refunds, setup_intents
from .account import Account, new_id
from .listing import list_object

MAX_EXPAND_DEPTH = 4

# Fields that hold the id of an object whose kind is not the field's own name.
_KIND_IN_FIELD = {
    "latest_charge": "charge",
    "default_payment_method": "payment_method",
    "default_source": "payment_method",
}


class StripeDialect(Dialect[Account]):
    router = Router(
        route
        for module in (intents, charges, refunds, customers, setup_intents, invoices, events)
        for route in module.ROUTES
    )

    def __init__(self) -> None:
        self.state = Account()

    def decode_body(self, request: Request) -> Any:
        # Stripe itself takes only forms, but hand-written clients under test often send JSON.
        if request.body.lstrip().startswith(b"{"):
            return nest(flatten(decode_json(request.body)).items())
        return decode_form(request.body)

    def execute(self, route: Route[Account], call: Call) -> Reply:
        if any(path.count(".") >= MAX_EXPAND_DEPTH for path in params.texts(call, "expand")):
            raise params.invalid(f"You cannot expand more than {MAX_EXPAND_DEPTH} levels.", "expand")
        self.state.api_version = call.request.headers.get("stripe-version") or self.state.api_version
        return super().execute(route, call)

    def present(self, body: Json, call: Call) -> Json:
        for path in params.texts(call, "expand"):
            body = self._expanded(body, path.split("."))
        return body

    def _expanded(self, value: Any, path: list[str]) -> Any:
        """A copy with the ids along the path replaced by their objects. What cannot be expanded stays."""
        if isinstance(value, list):
            return [self._expanded(item, path) for item in value]
        if not path or not isinstance(value, dict):
            return value
        name = path[0]
        kind = _KIND_IN_FIELD.get(name, name)
        child = value.get(name)
        if name == "refunds" and value.get("object") == "charge":
            rows, has_more = self.state.tables["refund"].page(10, where={"charge": value["id"]})
            child = child or list_object(f"/v1/charges/{value['id']}/refunds", rows, has_more=has_more)
        elif isinstance(child, str) and kind in self.state.tables:
            child = self.state.get(kind, child) or child
        return value if child is None else value | {name: self._expanded(child, path[1:])}

    def error_body(self, refusal: Refusal) -> Json:
        error = {"type": refusal.kind.type, "code": refusal.kind.code, "message": refusal.message}
        return {"error": {name: value for name, value in (error | refusal.details).items() if value is not None}}

    def reply(self, status: int, body: Json) -> Reply:
        plain = super().reply(status, body)
        request_id, self.state.request_id = self.state.request_id, new_id("req")
        return Reply(status, {**plain.headers, "original-request": request_id}, plain.body)

    def sign(self, notice: Notice, url: str, secret: str, now: float) -> Callback:
        return events.sign(notice, secret, now)

    def fresh_headers(self, reply: Reply, key: str | None, *, replayed: bool) -> dict[str, str]:
        headers = {"request-id": new_id("req") if replayed else reply.headers["original-request"]}
        if key and key.isascii() and key.isprintable():
            headers["idempotency-key"] = key
        if replayed and reply.status >= 400:
            headers["stripe-should-retry"] = "false"  # the stored error will never change
        return headers
