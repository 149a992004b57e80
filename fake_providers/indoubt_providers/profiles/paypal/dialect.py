"""PayPal on the wire: OAuth, replays that show the latest state, and errors."""

import json
from typing import Any

from ...decoding import decode_form, decode_json_object
from ...dialect import Call, Dialect, Json, Route, Router
from ...errors import Refusal
from ...wire import Callback, Notice, Reply, Request
from .._payments.stamps import new_id
from . import orders, payments, search, webhooks
from .account import API, Account

_TOKEN_PATH = "/v1/oauth2/token"


def _token(account: Account, call: Call) -> Json:
    return {"access_token": f"A21AA{new_id(40)}", "token_type": "Bearer", "expires_in": 32400, "scope": f"{API}/.*"}


class PayPalDialect(Dialect[Account]):
    router = Router(
        [Route(f"POST {_TOKEN_PATH}", _token), *orders.ROUTES, *payments.ROUTES, *search.ROUTES, *webhooks.ROUTES]
    )

    def __init__(self) -> None:
        self.state = Account()

    def decode_body(self, request: Request) -> Any:
        if _TOKEN_PATH in request.target and not request.body.lstrip().startswith(b"{"):
            return decode_form(request.body)
        return decode_json_object(request.body)

    def execute(self, route: Route[Account], call: Call) -> Reply:
        reply = super().execute(route, call)
        if route.name == payments.VOID and "representation" not in call.request.headers.get("prefer", ""):
            return Reply(204, {}, b"")
        return reply

    def replay(self, route: Route[Account], call: Call, stored: Reply) -> Reply:
        if stored.status not in (200, 201):
            return stored
        id = json.loads(stored.body).get("id")
        if id not in self.state.rows:  # from a route that the user added
            return stored
        return self.reply(200 if id in self.state.orders else stored.status, self.state.rows[id])

    def error_body(self, refusal: Refusal) -> Json:
        detail = {"issue": refusal.kind.code, "description": refusal.message, **refusal.details}
        details = [detail] if refusal.kind.code else []
        return {"name": refusal.kind.type, "message": refusal.message, "debug_id": new_id(13), "details": details}

    def sign(self, notice: Notice, url: str, secret: str, now: float) -> Callback:
        return webhooks.sign(notice, secret, now)
