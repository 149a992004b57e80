"""Messages, from fields or as MIME. With `recipient-variables` each recipient gets one of their own."""

import re
import secrets
from datetime import UTC, datetime

from ...decoding import Malformed, decode_json_object, flatten
from ...dialect import Call, Json
from ...errors import Refusal
from ...mail import bare_address, bare_addresses, everyone_in, record_email
from ...mime import addressees
from ...outbox import Outbox
from ...shapes import as_list, as_object, dig
from .events import BAD_REQUEST

MAX_RECIPIENTS = 1000

_VARIABLE = re.compile(r"%recipient\.([\w-]+)%")


def effect(outbox: Outbox, call: Call) -> str | None:
    return None if str(call.params.get("o:testmode")).lower() in ("yes", "true", "1") else "email"


def recipients(call: Call) -> tuple[str, ...]:
    to = bare_addresses(call.params.get("to"))
    return to if "recipient-variables" in call.params else addressees(as_object(call.params.get("message")), to)


def send(outbox: Outbox, call: Call) -> Json:
    # A stored template may bring its own sender.
    if not call.params.get("template"):
        _require(call, "from")
        if not bare_address(call.params["from"]):
            raise Refusal(BAD_REQUEST, "from parameter is not a valid address")
        if not any(call.params.get(name) for name in ("text", "html", "amp-html")):
            raise Refusal(BAD_REQUEST, "Need at least one of 'text', 'html', 'amp-html' or 'template' parameters")
    return _accept(outbox, call)


def send_mime(outbox: Outbox, call: Call) -> Json:
    _require(call, "message")
    if not isinstance(call.params["message"], dict):
        raise Refusal(BAD_REQUEST, "'message' parameter is not a file")
    return _accept(outbox, call)


def _accept(outbox: Outbox, call: Call) -> Json:
    _require(call, "to")
    everyone = everyone_in(call.params)
    if not recipients(call) or not all(everyone):
        raise Refusal(BAD_REQUEST, "to, cc or bcc parameter is not a valid address")
    if len(everyone) > MAX_RECIPIENTS:
        raise Refusal(BAD_REQUEST, f"Too many recipients; max is {MAX_RECIPIENTS}")
    messages = _personalised(call) if "recipient-variables" in call.params else [(recipients(call), call.params)]
    domain = call.path_values["domain"]
    id = f"{datetime.fromtimestamp(call.now, UTC):%Y%m%d%H%M%S}.{secrets.token_hex(8)}@{domain}"
    for to, message in messages if effect(outbox, call) else ():
        subject = message.get("subject") or dig(message, "message", "subject") or ""
        record_email(call, id, subject, to, message)
        sender = message.get("from") or dig(message, "message", "headers", "from") or ""
        headers = {"message-id": id, "from": sender, "to": ", ".join(to), "subject": subject}
        _log_events(outbox, call, message, headers)
    return {"id": f"<{id}>", "message": "Queued. Thank you."}


def _personalised(call: Call) -> list[tuple[tuple[str, ...], Json]]:
    try:
        variables = decode_json_object(str(call.params["recipient-variables"]).encode())
        by_address = {bare_address(address): flatten(as_object(own)) for address, own in variables.items()}
    except Malformed:
        raise Refusal(BAD_REQUEST, "'recipient-variables' parameter is not a valid JSON object") from None
    return [((to,), _filled(call.params, to, by_address.get(to, {}))) for to in recipients(call)]


def _filled(fields: Json, to: str, own: dict[str, str]) -> Json:
    # Bodies stay as written: the variables beside them say the same, without a copy for each recipient.
    short = {name: text for name, text in fields.items() if name == "subject" or name.startswith("v:")}
    filled = {name: _VARIABLE.sub(lambda found: own.get(found[1], found[0]), str(text)) for name, text in short.items()}
    return fields | filled | {"to": to, "recipient-variables": own}


def _log_events(outbox: Outbox, call: Call, message: Json, headers: Json) -> None:
    common = {
        "timestamp": call.now,
        "log-level": "info",
        "tags": as_list(message.get("o:tag")),
        "user-variables": {name[2:]: value for name, value in message.items() if name.startswith("v:")},
        "message": {"headers": headers, "attachments": as_list(message.get("attachment"))},
    }
    for address in everyone_in(message):
        for event in ("accepted", "delivered"):
            id = secrets.token_urlsafe(16)
            outbox.add(call, id, {"id": id, "event": event, "recipient": address, **common})


def _require(call: Call, name: str) -> None:
    if not call.params.get(name):
        raise Refusal(BAD_REQUEST, f"{name} parameter is missing")
