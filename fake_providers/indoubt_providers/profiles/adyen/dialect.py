"""Adyen on the wire: versioned paths, the API key header, errors and signed notifications."""

import json
import re
from typing import Any

from ...decoding import decode_json_object
from ...dialect import Dialect, Json, Route, Router
from ...errors import Refusal
from ...wire import Callback, Notice, Reply, Request
from .._payments.fields import text
from .._payments.stamps import signature
from .payments import ROUTES, Account

IN_PROGRESS = "704"

_SIGNED = (
    *("pspReference", "originalReference", "merchantAccountCode", "merchantReference"),
    *("amount.value", "amount.currency", "eventCode", "success"),
)


class AdyenDialect(Dialect[Account]):
    router = Router(ROUTES)
    credential_form = "X-API-Key: KEY"

    def __init__(self) -> None:
        self.state = Account()

    def match(self, method: str, segments: list[str]) -> tuple[Route[Account], dict[str, str]] | None:
        # The test host has /v71, a live one /checkout/v71, and a replaced base URL may have neither.
        bare = segments[1:] if segments[0] == "checkout" else segments
        bare = bare[1:] if bare and re.fullmatch(r"v\d+", bare[0]) else bare
        return super().match(method, segments) or super().match(method, bare)

    def decode_body(self, request: Request) -> Any:
        return decode_json_object(request.body)

    def credential(self, request: Request) -> str:
        return request.headers.get("x-api-key", "").strip() or super().credential(request)

    def error_body(self, refusal: Refusal) -> Json:
        kind = refusal.kind
        return {"status": kind.status, "errorCode": kind.code, "message": refusal.message, "errorType": kind.type}

    def refuse(self, refusal: Refusal) -> Reply:
        reply = super().refuse(refusal)
        if refusal.kind.code != IN_PROGRESS:
            return reply
        return Reply(reply.status, {**reply.headers, "transient-error": "true"}, reply.body)

    def fresh_headers(self, reply: Reply, key: str | None, *, replayed: bool) -> dict[str, str]:
        return {"idempotency-key": key} if key and key.isascii() and key.isprintable() else {}

    def sign(self, notice: Notice, url: str, secret: str, now: float) -> Callback:
        item = dict(notice.payload)
        signed = signature(bytes.fromhex(secret), ":".join(text(item, path) for path in _SIGNED))
        item["additionalData"] = {**item.get("additionalData", {}), "hmacSignature": signed}
        body = {"live": "false", "notificationItems": [{"NotificationRequestItem": item}]}
        return Callback({"content-type": "application/json"}, json.dumps(body).encode())
