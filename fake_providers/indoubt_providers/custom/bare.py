"""A provider with no routes yet: JSON or forms in, JSON out, and errors in the shape that it is given."""

from functools import partial
from typing import Any

from ..decoding import Malformed, decode_form, decode_json
from ..dialect import Call, Dialect, Json, Route, Router
from ..errors import CommonErrors, ErrorKind, Refusal
from ..profile import Profile
from ..wire import Reply, Request
from .values import Template

OF_AN_ERROR = ("status", "type", "code", "message")


class BareDialect(Dialect[None]):
    router = Router[None]([])
    state = None

    def __init__(self, auth_header: str | None, error: Template) -> None:
        self._auth_header, self._error = auth_header, error

    def decode_body(self, request: Request) -> Any:
        media_type = request.headers.get("content-type", "")
        if media_type.startswith("multipart/"):
            raise Malformed("The body must be JSON or a URL-encoded form.")
        # Clients such as curl and urllib call any body a form.
        if "json" in media_type or request.body.lstrip().startswith((b"{", b"[")):
            return decode_json(request.body)
        return decode_form(request.body)

    def credential(self, request: Request) -> str:
        if self._auth_header is None:
            return "anyone"
        bearer = super().credential(request) if self._auth_header == "authorization" else ""
        return bearer or request.headers.get(self._auth_header, "").strip()

    def execute(self, route: Route[None], call: Call) -> Reply:
        body: Any = route.run(None, call)
        return Reply(route.status, {}, b"") if body is None else self.reply(route.status, body)

    def error_body(self, refusal: Refusal) -> Json:
        kind = refusal.kind
        values = (kind.status, kind.type, kind.code or kind.type, refusal.message)
        body: Json = self._error.render(dict(zip(OF_AN_ERROR, values, strict=True)))
        return body


def bare_profile(name: str, *, auth_header: str | None, error: Template) -> Profile:
    api_key = "test_indoubt"
    credential = f"Bearer {api_key}" if auth_header == "authorization" else api_key
    return Profile(
        name=name,
        hosts=(),
        window=None,
        api_key=api_key,
        webhook_secret="whsec_test_indoubt",
        auth_headers={auth_header: credential} if auth_header else {},
        live_credential=None,
        keys=None,
        errors=CommonErrors(
            no_credential=ErrorKind(401, "unauthorized"),
            live_credential=ErrorKind(401, "unauthorized"),
            malformed=ErrorKind(400, "invalid_request"),
            oversized=ErrorKind(413, "too_large"),
            unfaked=ErrorKind(404, "not_found"),
            internal=ErrorKind(500, "internal_error"),
        ),
        max_body_bytes=10 * 2**20,
        dialect=partial(BareDialect, auth_header, error),
    )
