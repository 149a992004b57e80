"""Amazon SES: the v2 JSON API and the v1 query API, which share their hosts."""

import re
import uuid

from ...decoding import decode_json_object
from ...dialect import Call, Dialect, Json, Route, Router
from ...errors import CommonErrors, ErrorKind, Refusal
from ...live_keys import live_key
from ...outbox import Outbox
from ...profile import Profile
from ...wire import Reply, Request
from . import query_api, sending


def _is_v1(request: Request) -> bool:
    return not request.target.startswith("/v2/")


class SesDialect(Dialect[Outbox]):
    credential_form = "Authorization: AWS4-HMAC-SHA256 Credential=KEY/..."
    router = Router(
        [
            Route("POST /v2/email/outbound-emails", sending.send, "email"),
            Route("POST /v2/email/outbound-bulk-emails", sending.send_bulk, "email"),
            Route("GET /v2/email/insights/{id}", sending.insights),
            Route("GET /v2/email/account", sending.account),
            Route("POST /", query_api.run, query_api.effect),
        ]
    )

    def __init__(self) -> None:
        self.state = Outbox()
        # `refuse` is not told its request, but always comes straight after `credential` or `execute`, which are.
        self._answering_v1 = False

    def decode_body(self, request: Request) -> Json:
        params = query_api.decode(request.body) if _is_v1(request) else decode_json_object(request.body)
        return sending.with_raw_decoded(params)

    def credential(self, request: Request) -> str:
        """The access key id. The signature is not checked, so any secret will do."""
        self._answering_v1 = _is_v1(request)
        signed = re.search(r"Credential=([^/\s,]+)", request.headers.get("authorization", ""))
        return signed[1] if signed else ""

    def recipients(self, call: Call) -> tuple[str, ...]:
        return sending.recipients(call)

    def execute(self, route: Route[Outbox], call: Call) -> Reply:
        self._answering_v1 = _is_v1(call.request)
        if route.run is query_api.run:
            return query_api.result(query_api.run(self.state, call), call)
        return super().execute(route, call)

    def error_body(self, refusal: Refusal) -> Json:
        return {"message": refusal.message}

    def refuse(self, refusal: Refusal) -> Reply:
        if self._answering_v1:
            return query_api.error(refusal)
        reply = super().refuse(refusal)
        return Reply(reply.status, {**reply.headers, "x-amzn-errortype": refusal.kind.type}, reply.body)

    def fresh_headers(self, reply: Reply, key: str | None, *, replayed: bool) -> dict[str, str]:
        return {"x-amzn-requestid": reply.headers.get("x-amzn-requestid") or str(uuid.uuid4())}


_API_KEY = "INDOUBTTESTKEY"
_SCOPE = "20250101/us-east-1/ses/aws4_request"

PROFILE = Profile(
    name="ses",
    hosts=(
        "email.*.amazonaws.com",
        "email-fips.*.amazonaws.com",
        "email.*.api.aws",
        "email-fips.*.api.aws",
        "*.endpoints.email.amazonaws.com",
        "*.endpoints.email.global.api.aws",
    ),
    window=None,
    api_key=_API_KEY,
    webhook_secret="",
    auth_headers={"Authorization": f"AWS4-HMAC-SHA256 Credential={_API_KEY}/{_SCOPE}, SignedHeaders=host, Signature=0"},
    # Nothing in a key says whether it may send mail, so one kept for another AWS service counts too.
    live_credential=live_key(r"(?:AKIA|ASIA) [A-Z2-7]{16}"),
    keys=None,
    errors=CommonErrors(
        no_credential=ErrorKind(403, "MissingAuthenticationTokenException", "MissingAuthenticationToken"),
        live_credential=ErrorKind(403, "UnrecognizedClientException", "InvalidClientTokenId"),
        malformed=ErrorKind(400, "BadRequestException", "MalformedInput"),
        oversized=ErrorKind(413, "RequestEntityTooLargeException", "RequestEntityTooLarge"),
        unfaked=ErrorKind(404, "UnknownOperationException", "UnknownOperation"),
        internal=ErrorKind(500, "InternalFailure", "InternalFailure"),
    ),
    max_body_bytes=56 * 2**20,  # a message of 40 MB in base64
    dialect=SesDialect,
    assumed=(
        "An identical request is sent again.",
        "The account is out of the sandbox, and every sender, template and configuration set exists.",
        "Message insights are enabled and trail a send by `lag`.",
        "The error codes for unsigned, undecodable and oversized requests.",
    ),
)
