"""SendGrid's v3 Mail Send and Email Activity APIs."""

from ...decoding import decode_json_object
from ...dialect import Call, Dialect, Json, Route, Router
from ...errors import CommonErrors, ErrorKind, Refusal
from ...live_keys import live_key
from ...outbox import Outbox
from ...profile import Profile
from ...wire import Reply, Request
from . import activity, sending


class SendGridDialect(Dialect[Outbox]):
    router = Router(
        [
            Route("POST /v3/mail/send", sending.send, sending.effect),
            Route("GET /v3/messages", activity.search),
            Route("GET /v3/messages/{id}", activity.retrieve),
        ]
    )

    def __init__(self) -> None:
        self.state = Outbox()

    def decode_body(self, request: Request) -> Json:
        return decode_json_object(request.body)

    def recipients(self, call: Call) -> tuple[str, ...]:
        return sending.recipients(call)

    def execute(self, route: Route[Outbox], call: Call) -> Reply:
        if route.run is not sending.send:
            return super().execute(route, call)
        id = sending.send(self.state, call).get("id")
        return Reply(202, {"x-message-id": id}, b"") if id else Reply(200, {}, b"")

    def error_body(self, refusal: Refusal) -> Json:
        return {"errors": [{"message": refusal.message, "field": refusal.details.get("field"), "help": None}]}


_API_KEY = "SG.test-indoubt"
_UNAUTHORIZED = ErrorKind(401, "unauthorized")

PROFILE = Profile(
    name="sendgrid",
    hosts=("api.sendgrid.com", "api.eu.sendgrid.com"),
    window=None,
    api_key=_API_KEY,
    webhook_secret="",
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    live_credential=live_key(r"SG\. [\w-]{22} \. [\w-]{43}"),
    keys=None,
    errors=CommonErrors(
        no_credential=_UNAUTHORIZED,
        live_credential=_UNAUTHORIZED,
        malformed=activity.BAD_REQUEST,
        oversized=ErrorKind(413, "too_large"),
        unfaked=activity.NOT_FOUND,
        internal=ErrorKind(500, "internal"),
    ),
    max_body_bytes=30 * 2**20,
    dialect=SendGridDialect,
    assumed=(
        "An identical request is sent again.",
        "Email Activity trails a send by `lag`, and the account has that add-on.",
        "A real key is `SG.`, 22 characters, a dot and 43 more.",
    ),
)
