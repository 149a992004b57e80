"""What the routes share: the usual error, fresh ids, and replies that are not one JSON object."""

import json
import secrets
from collections.abc import Iterable

from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...wire import Reply

INVALID = ErrorKind(400, "invalid_request_error")

_WHOLE = "(reply)"


def required(call: Call, name: str, *kinds: type) -> None:
    if not call.params.get(name) or not isinstance(call.params[name], kinds):
        raise Refusal(INVALID, f"The parameter '{name}' is missing or of the wrong type.", param=name)


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def plain(text: str, media_type: str = "text/plain") -> Json:
    return {_WHOLE: Reply(200, {"content-type": f"{media_type}; charset=utf-8"}, text.encode())}


def stream(events: Iterable[Json], *, named: bool = False) -> Json:
    """Server-sent events, all in one body. Only a stream of unnamed events has an end marker."""
    frames = [(f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n" for event in events]
    return plain("".join(frames) + ("" if named else "data: [DONE]\n\n"), "text/event-stream")


def unwrapped(body: Json) -> Reply | None:
    return body.get(_WHOLE)
