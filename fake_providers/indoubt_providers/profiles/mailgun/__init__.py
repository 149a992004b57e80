"""Mailgun's Messages and Events APIs."""

from base64 import b64decode

from ...dialect import Call, Dialect, Json, Route, Router
from ...errors import CommonErrors, ErrorKind, Refusal
from ...live_keys import live_key
from ...mime import decode_message, describe_file
from ...multipart import decode_fields
from ...outbox import Outbox
from ...profile import Profile
from ...wire import Request
from . import events, sending

_UNAUTHORIZED = ErrorKind(401, "unauthorized")


def _read_file(field: str, filename: str, content: bytes) -> Json:
    return decode_message(content) if field == "message" else describe_file(filename, content)


class MailgunDialect(Dialect[Outbox]):
    credential_form = "Authorization: Basic BASE64(api:KEY)"
    router = Router(
        [
            Route("POST /v3/{domain}/messages", sending.send, sending.effect),
            Route("POST /v3/{domain}/messages.mime", sending.send_mime, sending.effect),
            Route("GET /v3/{domain}/events", events.search),
            Route("GET /v3/{domain}/events/{page}", events.search),
        ]
    )

    def __init__(self) -> None:
        self.state = Outbox()

    def decode_body(self, request: Request) -> Json:
        return decode_fields(request, _read_file)

    def credential(self, request: Request) -> str:
        """The basic password, since the user is always `api`."""
        scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
        try:
            return b64decode(token).decode().partition(":")[2] if scheme.lower() == "basic" else ""
        except ValueError:
            return ""

    def recipients(self, call: Call) -> tuple[str, ...]:
        return sending.recipients(call)

    def error_body(self, refusal: Refusal) -> Json:
        return {"message": refusal.message}


PROFILE = Profile(
    name="mailgun",
    hosts=("api.mailgun.net", "api.eu.mailgun.net"),
    window=None,
    api_key="key-test",
    webhook_secret="",
    auth_headers={"Authorization": "Basic YXBpOmtleS10ZXN0"},  # api:key-test
    live_credential=live_key(r"(?: key-[0-9a-f]{32} | [0-9a-f]{32}-[0-9a-f]{8}-[0-9a-f]{8} ) (?!-)"),
    keys=None,
    errors=CommonErrors(
        no_credential=_UNAUTHORIZED,
        live_credential=_UNAUTHORIZED,
        malformed=events.BAD_REQUEST,
        oversized=ErrorKind(413, "too_large"),
        unfaked=ErrorKind(404, "not_found"),
        internal=ErrorKind(500, "internal"),
    ),
    max_body_bytes=25 * 2**20,
    dialect=MailgunDialect,
    assumed=(
        "An identical request is sent again.",
        "Events trail a send by `lag` and keep their order.",
        "An event filter matches whole words in any case, and an unknown filter is a 400.",
        "A missing key is a 401 with a JSON body, and an oversized request a 413.",
        "A real key is `key-` and 32 hex digits, or groups of 32, 8 and 8.",
    ),
)
