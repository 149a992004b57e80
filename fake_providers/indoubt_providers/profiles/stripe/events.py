"""Events: what Stripe sends to webhooks, and lists for a service that reconciles."""

import hmac
import json
import sys
from fnmatch import fnmatchcase

from ...dialect import Call, Json, Route
from ...wire import Callback, Notice
from . import params
from .account import Account, new_id, snapshot, thaw
from .listing import page_of


def announce(account: Account, call: Call, happening: str, row: Json) -> Json:
    """Record the event `OBJECT.happening` with the row as it is now, and return the row."""
    # Kept small, since a payment makes several: the event object is built when somebody asks for it.
    stored = {
        "id": new_id("evt"),
        "type": sys.intern(f"{row['object']}.{happening}"),
        "created": int(call.now),
        "rest": (row, snapshot(row), account.request_id, call.key, account.api_version),
    }
    account.tables["event"].add(stored)
    if call.notices is not None:
        event = _event(stored, pending=1)
        call.notices.append(Notice(event["type"], event))
    return row


def _event(stored: Json, pending: int = 0) -> Json:
    row, values, request_id, key, api_version = stored["rest"]
    return {
        "id": stored["id"],
        "object": "event",
        "api_version": api_version,
        "created": stored["created"],
        "data": {"object": thaw(row, values)},
        "livemode": False,
        "pending_webhooks": pending,
        "request": {"id": request_id, "idempotency_key": key},
        "type": stored["type"],
    }


def sign(notice: Notice, secret: str, now: float) -> Callback:
    body = json.dumps(notice.payload, indent=2).encode()
    digest = hmac.digest(secret.encode(), b"%d.%s" % (now, body), "sha256").hex()
    headers = {"content-type": "application/json; charset=utf-8", "stripe-signature": f"t={int(now)},v1={digest}"}
    return Callback(headers, body)


def list_events(account: Account, call: Call) -> Json:
    one, several = params.text(call, "type"), params.texts(call, "types")
    if one and several:
        raise params.invalid("Give type or types, not both.")
    if one and "*" not in one:
        page = page_of(account, call, "event", "type")
    else:
        wanted = several or [one or "*"]
        page = page_of(account, call, "event", accept=lambda row: any(fnmatchcase(row["type"], w) for w in wanted))
    return page | {"data": [_event(stored) for stored in page["data"]]}


ROUTES = [
    Route("GET /v1/events", list_events),
    Route("GET /v1/events/{id}", lambda account, call: _event(account.require("event", call.id))),
]
