"""A generic API that follows the IETF Idempotency-Key draft. A POST to any path is an effect."""

import re
import uuid
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from ..decoding import decode_form, decode_json_object, flatten
from ..dialect import Call, Dialect, Json, Route, Router
from ..errors import CommonErrors, ErrorKind, Refusal
from ..keys import KeyRules
from ..profile import Profile
from ..table import Table
from ..wire import Reply, Request
from ._payments.fields import Checks, text
from ._payments.stamps import timestamp

MAX_PAGE = 1000

_INVALID = ErrorKind(400, "invalid-request")
_NOT_FOUND = ErrorKind(404, "not-found")
_CHECKS = Checks(missing=_INVALID, invalid=_INVALID)
_PAYMENT_METHODS = ("payment_method", "source", "card", "token")


def _effect(records: Table, call: Call) -> str:
    return "refund" if "refund" in call.path.rpartition("/")[2].lower() else "charge"


def create(records: Table, call: Call) -> Json:
    if any("decline" in text(call.params, name).lower() for name in _PAYMENT_METHODS):
        raise Refusal(ErrorKind(402, "declined"), "The payment was declined.", executed=True)
    id = str(uuid.uuid4())
    own = {"id": id, "status": "succeeded", "created_at": timestamp(call.now), "idempotency_key": call.key or ""}
    body: Json = call.params | own
    fields = flatten(call.params)
    # A caller that names the record itself will look for it under that name.
    alias = f"{call.path}/{fields['id']}" if "id" in fields else None
    records.add({"id": id, "collection": call.path, "alias": alias, "body": body, "fields": own | fields})
    call.issued.append(id)

    path = "/".join("{id}" if records.get(segment) else segment for segment in call.path.split("/"))
    chosen = {name: value for name, value in fields.items() if not records.get(value)}
    summary = " ".join(filter(None, ("POST", path, text(body, "amount"), text(body, "currency").upper())))
    call.record_effect(_effect(records, call), id, summary, chosen | {"(path)": path})
    return body


def fetch(records: Table, call: Call) -> Json:
    parent, _, last = call.path.rpartition("/")
    if record := records.get(last) or next(iter(records.page(1, where={"alias": call.path})[0]), None):
        return dict(record["body"])
    # Nothing but its looks tells an id that was never issued from a collection that is still empty.
    if parent and not _has_records(records, call.path) and (re.search(r"\d", last) or _has_records(records, parent)):
        raise Refusal(_NOT_FOUND, f"There is nothing at {call.path}.")
    limit = min(_CHECKS.number(call.params, "limit", default=MAX_PAGE), MAX_PAGE)
    wanted = flatten(call.params)
    after = wanted.pop("after", None)
    wanted.pop("limit", None)
    if after and not records.get(after):
        raise _CHECKS.refusal("after", "the id of a record")
    rows, has_more = records.page(
        limit,
        where={"collection": call.path},
        accept=lambda row: wanted.items() <= row["fields"].items(),
        older_than=after,
    )
    return {"data": [row["body"] for row in rows], "has_more": has_more}


def _has_records(records: Table, collection: str) -> bool:
    return bool(records.page(1, where={"collection": collection})[0])


_ANY_PATH: dict[str, Route[Table]] = {
    "POST": Route("POST /{path}", create, _effect, status=201),
    "GET": Route("GET /{path}", fetch),
}


class IetfDialect(Dialect[Table]):
    router = Router(_ANY_PATH.values())

    def __init__(self) -> None:
        self.state = Table("collection", "alias")

    def match(self, method: str, segments: list[str]) -> tuple[Route[Table], dict[str, str]] | None:
        route = _ANY_PATH.get(method)
        return super().match(method, segments) or ((route, {"path": "/".join(segments)}) if route else None)

    def decode_body(self, request: Request) -> Any:
        # urllib and curl call any body a form unless they are told otherwise.
        is_form = "urlencoded" in request.headers.get("content-type", "") and request.body.lstrip()[:1] not in b"{["
        return decode_form(request.body) if is_form else decode_json_object(request.body)

    def credential(self, request: Request) -> str:
        return (request.headers.get("authorization") or request.headers.get("x-api-key", "")).strip()

    def execute(self, route: Route[Table], call: Call) -> Reply:
        reply = super().execute(route, call)
        if route is not _ANY_PATH["POST"]:
            return reply
        call.found_nothing = False  # the reply echoes the caller's fields, which may include an empty `data`
        location = quote(f"{call.path.rstrip('/')}/{call.issued[-1]}")
        return Reply(reply.status, {**reply.headers, "location": location}, reply.body)

    def error_body(self, refusal: Refusal) -> Json:
        status = refusal.kind.status
        problem = {"type": f"https://api.example.com/problems/{refusal.kind.type}", "title": HTTPStatus(status).phrase}
        return {**problem, "status": status, "detail": refusal.message}

    def refuse(self, refusal: Refusal) -> Reply:
        return Reply(refusal.kind.status, {"content-type": "application/problem+json"}, super().refuse(refusal).body)


_API_KEY = "ietf_test_indoubt"

PROFILE = Profile(
    name="ietf",
    hosts=(),
    window=24 * 3600.0,
    api_key=_API_KEY,
    webhook_secret="ietf-test-secret",
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    live_credential=None,
    keys=KeyRules(
        quoted=True,
        max_length=255,
        client_errors="stored",
        server_errors="stored",
        required_error=ErrorKind(400, "idempotency-key-missing"),
        invalid_key_error=ErrorKind(400, "idempotency-key-invalid"),
        changed_payload_error=ErrorKind(422, "idempotency-key-reused"),
        in_flight_error=ErrorKind(409, "idempotency-key-in-use"),
    ),
    errors=CommonErrors(
        no_credential=ErrorKind(401, "unauthorized"),
        live_credential=ErrorKind(401, "unauthorized"),
        malformed=_INVALID,
        oversized=ErrorKind(413, "too-large"),
        unfaked=ErrorKind(405, "method-not-allowed"),
        internal=ErrorKind(500, "internal"),
    ),
    max_body_bytes=2**20,
    dialect=IetfDialect,
    assumed=(
        "A key lasts 24 hours, has at most 255 characters and is required; the draft leaves these to the server.",
        "The same key on another path is a changed payload.",
        "A bare key is accepted, and is the same key as its quoted form.",
    ),
)
