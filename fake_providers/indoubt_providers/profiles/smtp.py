"""Any mail server. A request is one message at its final dot, and a reply's status is an SMTP code."""

import uuid
from collections.abc import Iterable
from urllib.parse import urlencode

from ..dialect import Call, Dialect, Json, Route, Router
from ..errors import CommonErrors, ErrorKind, Refusal
from ..mail import record_email
from ..mime import addressees, decode_message
from ..profile import Profile
from ..wire import Reply, Request

_REFUSED = ErrorKind(554, "5.6.0")
_NOT_AUTHENTICATED = ErrorKind(535, "5.7.8")


def message_request(sender: str, recipients: Iterable[str], message: bytes) -> Request:
    envelope = [("from", sender), *(("to[]", recipient) for recipient in recipients)]
    return Request("DATA", f"/message?{urlencode(envelope, errors='surrogateescape')}", body=message)


def accept(_: None, call: Call) -> Json:
    if not (to := _recipients(call)):
        raise Refusal(ErrorKind(554, "5.5.1"), "No valid recipients.")
    id = uuid.uuid4().hex[:16].upper()
    record_email(call, id, call.params.get("subject"), to, call.params)
    return {"text": f"2.0.0 OK: queued as {id}"}


def _recipients(call: Call) -> tuple[str, ...]:
    envelope = call.params.get("to")
    return addressees(call.params, map(str.lower, envelope.values())) if isinstance(envelope, dict) else ()


class SmtpDialect(Dialect[None]):
    router = Router([Route("DATA /message", accept, "email")])
    state = None

    def decode_body(self, request: Request) -> Json:
        return decode_message(request.body)

    def credential(self, request: Request) -> str:
        return "anyone"  # AUTH belongs to the connection, and is optional

    def recipients(self, call: Call) -> tuple[str, ...]:
        return _recipients(call)

    def error_body(self, refusal: Refusal) -> Json:
        return {"text": f"{refusal.kind.type} {refusal.message}"}

    def reply(self, status: int, body: Json) -> Reply:
        return Reply(250 if status == 200 else status, {}, body["text"].encode())


PROFILE = Profile(
    name="smtp",
    protocol="smtp",
    hosts=(),
    window=None,
    api_key="indoubt",
    webhook_secret="",
    auth_headers={},
    live_credential=None,
    keys=None,
    errors=CommonErrors(
        no_credential=_NOT_AUTHENTICATED,
        live_credential=_NOT_AUTHENTICATED,
        malformed=_REFUSED,
        oversized=ErrorKind(552, "5.3.4"),
        unfaked=ErrorKind(502, "5.5.1"),
        internal=ErrorKind(451, "4.3.0"),
    ),
    max_body_bytes=25 * 2**20,
    dialect=SmtpDialect,
    assumed=("A repeated Message-ID is delivered again.",),
)
