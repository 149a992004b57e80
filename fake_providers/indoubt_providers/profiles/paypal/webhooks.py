"""Signs events and verifies them. PayPal signs with RSA; this signature is one that only the fake can check."""

import json
import uuid
from typing import Any

from ...dialect import Call, Json, Route
from ...wire import Callback, Notice
from .._payments.fields import text
from .._payments.stamps import signature, timestamp
from .account import API, CHECKS, Account


def sign(notice: Notice, webhook_id: str, now: float) -> Callback:
    event, id, time = dict(notice.payload), str(uuid.uuid4()), timestamp(now)
    headers = {
        "content-type": "application/json",
        "paypal-auth-algo": "SHA256withRSA",
        "paypal-cert-url": f"{API}/v1/notifications/certs/CERT-indoubt",
        "paypal-transmission-id": id,
        "paypal-transmission-time": time,
        "paypal-transmission-sig": _signature(webhook_id, id, time, event),
    }
    return Callback(headers, json.dumps(event, separators=(",", ":")).encode())


def verify(account: Account, call: Call) -> Json:
    parts = [CHECKS.required(call.params, name) for name in ("webhook_id", "transmission_id", "transmission_time")]
    expected = _signature(parts[0], parts[1], parts[2], call.params.get("webhook_event"))
    return {"verification_status": "SUCCESS" if text(call.params, "transmission_sig") == expected else "FAILURE"}


def _signature(webhook_id: str, id: str, time: str, event: Any) -> str:
    # Of parsed values: the event comes back as the receiver's own JSON library wrote it.
    return signature(webhook_id.encode(), json.dumps([id, time, event], sort_keys=True))


# Not a lookup: it tells nothing about what became of a request.
ROUTES: list[Route[Account]] = [Route("POST /v1/notifications/verify-webhook-signature", verify)]
