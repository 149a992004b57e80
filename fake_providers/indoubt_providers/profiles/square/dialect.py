"""Square on the wire: errors and signed events."""

import json
from typing import Any

from ...decoding import decode_json_object
from ...dialect import Dialect, Json, Router
from ...errors import Refusal
from ...wire import Callback, Notice, Request
from .._payments.stamps import signature
from . import lookups, payments
from .payments import Account


class SquareDialect(Dialect[Account]):
    router = Router([*payments.ROUTES, *lookups.ROUTES])

    def __init__(self) -> None:
        self.state = Account()

    def decode_body(self, request: Request) -> Any:
        return decode_json_object(request.body)

    def error_body(self, refusal: Refusal) -> Json:
        error = {"category": refusal.kind.type, "code": refusal.kind.code, "detail": refusal.message}
        beside = dict(refusal.details)  # a decline comes with its failed payment
        if "field" in beside:
            error["field"] = beside.pop("field")
        return {"errors": [error], **beside}

    def sign(self, notice: Notice, url: str, secret: str, now: float) -> Callback:
        body = json.dumps(dict(notice.payload), separators=(",", ":"))
        headers = {
            "content-type": "application/json",
            "square-environment": "Sandbox",
            "x-square-hmacsha256-signature": signature(secret.encode(), url + body),
        }
        return Callback(headers, body.encode())
