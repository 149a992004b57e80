"""A raw email as its sender meant it, without what a mail library makes anew for each send."""

import hashlib
from collections.abc import Iterable
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import Message

from .decoding import Malformed
from .dialect import Json
from .mail import bare_addresses
from .shapes import dig

# Every header is read as plain text: the structured parsers raise on some of what real senders write.
LENIENT = policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))

_INCIDENTAL = ("date", "message-id", "mime-version", "received", "dkim-signature")
_BODIES = {"text/plain": "text", "text/html": "html"}


def decode_message(raw: bytes) -> Json:
    """`subject`, `headers` by lower-case name, `text`, `html` and `attachments`."""
    try:
        return _content(message_from_bytes(raw, policy=LENIENT))
    except (ValueError, RecursionError) as error:
        raise Malformed("The message cannot be read as MIME.") from error


def addressees(message: Json, envelope: Iterable[str]) -> tuple[str, ...]:
    """Who it is for. Copies are left out, as they are where an API has a field for them."""
    named = bare_addresses(dig(message, "headers", "to"))
    delivered = tuple(envelope) or named
    return tuple(address for address in delivered if address in named) or delivered


def describe_file(filename: str | None, content: bytes) -> Json:
    return {"filename": filename, "sha256": hashlib.sha256(content).hexdigest()}


def _content(message: Message) -> Json:
    headers: dict[str, str] = {}
    for name, value in message.items():
        name = name.lower()
        if name not in _INCIDENTAL and not name.startswith("content-"):
            headers[name] = f"{headers[name]}, {value}" if name in headers else str(value)
    content: Json = {"subject": headers.pop("subject", ""), "headers": headers, "attachments": []}
    for part in message.walk():
        payload = part.get_payload(decode=True)
        if not isinstance(payload, bytes):
            continue
        body = _BODIES.get(part.get_content_type())
        if body and part.get_content_disposition() != "attachment":
            content[body] = content.get(body, "") + _text(payload, part.get_content_charset("utf-8"))
        else:
            content["attachments"].append(describe_file(part.get_filename(), payload))
    return content


def _text(payload: bytes, charset: str) -> str:
    try:
        text = payload.decode(charset, errors="replace")
    except LookupError:
        text = payload.decode(errors="replace")
    return text.replace("\r\n", "\n")
