"""Resend's email API."""

import re
import uuid
from datetime import UTC, datetime
from typing import Any

from ..decoding import flatten
from ..dialect import Call, Dialect, Json, Route, Router
from ..errors import CommonErrors, ErrorKind, Refusal
from ..keys import KeyRules
from ..live_keys import live_key
from ..mail import bare_address, record_email
from ..profile import Profile
from ..shapes import as_list, decode_object_or_array, without
from ..table import Table
from ..wire import Request

MAX_BATCH = 100
MAX_RECIPIENTS = 50

_INVALID = ErrorKind(422, "validation_error")
_MISSING = ErrorKind(422, "missing_required_field")
_NOT_FOUND = ErrorKind(404, "not_found")
_LEFT_OUT_OF_LISTS = ("object", "html", "text", "tags")


def send(emails: Table, call: Call) -> Json:
    return _accept(emails, call, _checked(call.params))


def send_batch(emails: Table, call: Call) -> Json:
    if not isinstance(call.params, list) or not 1 <= len(call.params) <= MAX_BATCH:
        raise Refusal(_INVALID, f"A batch is an array of 1 to {MAX_BATCH} emails.")
    permissive = call.request.headers.get("x-batch-validation") == "permissive"
    valid, errors = [], []
    for index, message in enumerate(call.params):
        try:
            valid.append(_checked(message))
        except Refusal as refusal:
            if not permissive:
                raise
            errors.append({"index": index, "message": refusal.message})
    data = [_accept(emails, call, message) for message in valid]
    return {"data": data, "errors": errors} if permissive else {"data": data}


def retrieve(emails: Table, call: Call) -> Json:
    email = emails.get(call.id)
    if email is None:
        raise Refusal(_NOT_FOUND, "Email not found")
    return email


def list_emails(emails: Table, call: Call) -> Json:
    params = flatten(call.params)
    limit, after, before = params.get("limit", "20"), params.get("after"), params.get("before")
    if not re.fullmatch(r"[1-9][0-9]?|100", limit):
        raise Refusal(_INVALID, "`limit` must be a number from 1 to 100.")
    if after and before:
        raise Refusal(_INVALID, "Give `after` or `before`, not both.")
    if (cursor := after or before) and emails.get(cursor) is None:
        raise Refusal(_INVALID, f"The cursor {cursor} is not the id of an email.")
    rows, has_more = emails.page(int(limit), older_than=after, newer_than=before)
    data = [without(row, *_LEFT_OUT_OF_LISTS) for row in rows]
    return {"object": "list", "has_more": has_more, "data": data}


def _checked(message: Any) -> Json:
    if not isinstance(message, dict):
        raise Refusal(_INVALID, "An email is a JSON object.")
    # A template brings its own sender and subject.
    for name in ("to",) if message.get("template") else ("to", "from", "subject"):
        if not message.get(name):
            raise Refusal(_MISSING, f"Missing `{name}` field.")
    for name in ("from", "subject", "text", "html"):
        if not isinstance(message.get(name), str | None):
            raise Refusal(_INVALID, f"The `{name}` field must be a string.")
    for name in ("from", "to", "cc", "bcc", "reply_to"):
        addresses = as_list(message.get(name))
        if len(addresses) > MAX_RECIPIENTS:
            raise Refusal(_INVALID, f"The `{name}` field takes at most {MAX_RECIPIENTS} addresses.")
        if not all(bare_address(address) for address in addresses):
            raise Refusal(_INVALID, f"Invalid `{name}` field. Write `a@example.com` or `Name <a@example.com>`.")
    return message


def _accept(emails: Table, call: Call, message: Json) -> Json:
    id = str(uuid.uuid4())
    emails.add(
        {
            "object": "email",
            "id": id,
            "message_id": f"<{id}@example.com>",
            "created_at": datetime.fromtimestamp(call.now, UTC).strftime("%Y-%m-%d %H:%M:%S.%f+00"),
            "last_event": "scheduled" if message.get("scheduled_at") else "delivered",
            **{name: message.get(name) for name in ("from", "subject", "html", "text", "tags", "scheduled_at")},
            **{name: as_list(message.get(name)) or None for name in ("to", "cc", "bcc", "reply_to")},
        }
    )
    record_email(call, id, message.get("subject"), map(bare_address, as_list(message["to"])), message)
    return {"id": id}


class ResendDialect(Dialect[Table]):
    router = Router(
        [
            Route("POST /emails", send, "email"),
            Route("POST /emails/batch", send_batch, "email"),
            Route("GET /emails", list_emails),
            Route("GET /emails/{id}", retrieve),
        ]
    )

    def __init__(self) -> None:
        self.state = Table()

    def decode_body(self, request: Request) -> Any:
        return decode_object_or_array(request.body)

    def recipients(self, call: Call) -> tuple[str, ...]:
        messages = (message for message in as_list(call.params) if isinstance(message, dict))
        return tuple(bare_address(to) for message in messages for to in as_list(message.get("to")))

    def error_body(self, refusal: Refusal) -> Json:
        return {"statusCode": refusal.kind.status, "name": refusal.kind.type, "message": refusal.message}


# Long and in mixed case. The lengths also keep out Stripe's refund ids, which share the prefix.
_LIVE_KEY = live_key(
    r"re_ (?=\w{0,40}[a-z]) (?=\w{0,40}[A-Z]) (?: [A-Za-z0-9]{8,9}_[A-Za-z0-9]{20,30} | [A-Za-z0-9]{30,40} )"
)
_API_KEY = "re_test_indoubt"

PROFILE = Profile(
    name="resend",
    hosts=("api.resend.com",),
    window=24 * 3600.0,
    api_key=_API_KEY,
    webhook_secret="whsec_aW5kb3VidC10ZXN0LXNlY3JldC0wMDAw",  # verifiers decode the suffix as base64
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    live_credential=_LIVE_KEY,
    keys=KeyRules(
        max_length=256,
        invalid_key_error=ErrorKind(400, "invalid_idempotency_key"),
        changed_payload_error=ErrorKind(409, "invalid_idempotent_request"),
        in_flight_error=ErrorKind(409, "concurrent_idempotent_requests"),
    ),
    errors=CommonErrors(
        no_credential=ErrorKind(401, "missing_api_key"),
        live_credential=ErrorKind(403, "invalid_api_key"),
        malformed=ErrorKind(400, "validation_error"),
        oversized=ErrorKind(413, "validation_error"),
        unfaked=_NOT_FOUND,
        internal=ErrorKind(500, "application_error"),
    ),
    max_body_bytes=40 * 2**20,
    dialect=ResendDialect,
    assumed=(
        "A key is shared by both routes, and an error is not stored under it.",
        "A sent email shows in lookups at once.",
    ),
)
