"""OpenAI: transcription, which is paid for and has no keys, and a scripted stand-in for a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...decoding import decode_json_object
from ...dialect import Dialect, Json, Route, Router
from ...errors import CommonErrors, ErrorKind, Refusal
from ...live_keys import live_key
from ...multipart import decode_fields
from ...profile import Profile
from ...shapes import without
from ...wire import Reply, Request
from . import audio, chat, responses
from .model import Model
from .replies import INVALID, unwrapped
from .script import Turn, read_script

__all__ = ["PROFILE", "with_script"]

# A script has no use for these, and a schema may nest deeper than a request is allowed to.
_SCHEMAS = ("tools", "functions", "response_format", "text")


class OpenAiDialect(Dialect[Model]):
    router = Router(
        [
            Route("POST /v1/audio/transcriptions", audio.transcribe, "transcription"),
            Route("POST /v1/audio/translations", audio.transcribe, "transcription"),
            Route("POST /v1/chat/completions", chat.complete),
            Route("POST /v1/responses", responses.create),
        ]
    )

    def __init__(self, script: Sequence[Turn] = ()) -> None:
        self.state = Model(script)

    def decode_body(self, request: Request) -> Json:
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            return decode_fields(request, audio.read_file)
        return without(decode_json_object(request.body), *_SCHEMAS)

    def error_body(self, refusal: Refusal) -> Json:
        kind, param = refusal.kind, refusal.details.get("param")
        return {"error": {"message": refusal.message, "type": kind.type, "param": param, "code": kind.code}}

    def reply(self, status: int, body: Json) -> Reply:
        return unwrapped(body) or super().reply(status, body)


def with_script(profile: Profile, turns: Sequence[Mapping[str, Any]]) -> Profile:
    """The profile with a model that plays these turns. Raises `ValueError` for a bad script."""
    return replace(profile, dialect=partial(OpenAiDialect, read_script(turns)))


_API_KEY = "sk-test-indoubt"

PROFILE = Profile(
    name="openai",
    hosts=("api.openai.com", "*.api.openai.com"),
    window=None,
    api_key=_API_KEY,
    webhook_secret="",
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    live_credential=live_key(r"sk- [\w-]{20,100} T3BlbkFJ [\w-]{20,100}"),  # "OpenAI" in base64
    keys=None,
    errors=CommonErrors(
        no_credential=ErrorKind(401, INVALID.type),
        live_credential=ErrorKind(401, INVALID.type, "invalid_api_key"),
        malformed=INVALID,
        oversized=ErrorKind(413, INVALID.type),
        unfaked=ErrorKind(404, INVALID.type, "unknown_url"),
        internal=ErrorKind(500, "server_error"),
    ),
    max_body_bytes=25 * 2**20,
    dialect=OpenAiDialect,
    assumed=(
        "A transcription is billed once accepted, whether or not its reply arrives.",
        "An `Idempotency-Key` header is ignored.",
        "A real key has `T3BlbkFJ` in its middle.",
    ),
)
