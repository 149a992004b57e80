"""The operations of both APIs, which name some fields differently."""

import uuid
from base64 import b64decode
from typing import Any

from ...decoding import Malformed
from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...mail import bare_address, everyone_in, record_email
from ...mime import addressees, decode_message
from ...outbox import Outbox
from ...shapes import as_list, as_object, dig, without

MAX_RECIPIENTS = 50
MAX_BULK = 50
QUOTA = {"Max24HourSend": 1_000_000.0, "MaxSendRate": 1000.0, "SentLast24Hours": 0.0}

_INVALID = ErrorKind(400, "BadRequestException", "InvalidParameterValue")
_CONTENTS = (
    ("Content", "Simple"),
    ("Content", "Template"),
    ("DefaultContent", "Template"),
    ("Message",),
    ("Template",),
)


def with_raw_decoded(params: Json) -> Json:
    """A raw message has a new date and new boundaries at each send, so it is replaced by what it says."""
    if holder := _raw_holder(params):
        try:
            raw = b64decode(holder["Data"])
        except (KeyError, TypeError, ValueError) as error:
            raise Malformed("The Data of a raw message must be base64.") from error
        holder["Data"] = decode_message(raw)
    return params


def recipients(call: Call) -> tuple[str, ...]:
    return tuple(to for message in _bulk(call) or [call.params] for to in _addressees(message))


def send(outbox: Outbox, call: Call) -> Json:
    return {"MessageId": _accept(outbox, call, call.params)}


def send_bulk(outbox: Outbox, call: Call) -> Json:
    return {"BulkEmailEntryResults": accept_bulk(outbox, call, "SUCCESS", "INVALID_PARAMETER")}


def accept_bulk(outbox: Outbox, call: Call, success: str, failure: str) -> list[Json]:
    messages = _bulk(call)
    if not 1 <= len(messages) <= MAX_BULK:
        raise Refusal(_INVALID, f"A bulk request has 1 to {MAX_BULK} destinations.")
    _check_source(call.params)
    results = []
    for message in messages:
        try:
            results.append({"Status": success, "MessageId": _accept(outbox, call, message)})
        except Refusal as refusal:
            results.append({"Status": failure, "Error": refusal.message})
    return results


def insights(outbox: Outbox, call: Call) -> Json:
    return outbox.get(call, Refusal(ErrorKind(404, "NotFoundException"), f"Message {call.id} was not found.")).row


def account(outbox: Outbox, call: Call) -> Json:
    return {"SendingEnabled": True, "ProductionAccessEnabled": True, "EnforcementStatus": "HEALTHY", "SendQuota": QUOTA}


def _accept(outbox: Outbox, call: Call, message: Json) -> str:
    _check_source(message)
    everyone = _everyone(message)
    if not 1 <= len(everyone) <= MAX_RECIPIENTS or not all(everyone):
        raise Refusal(_INVALID, f"A message needs 1 to {MAX_RECIPIENTS} recipients, each a valid address.")
    id = f"{int(call.now * 1000):016x}-{uuid.uuid4()}-000000"
    subject = (
        dig(message, "Content", "Simple", "Subject", "Data")
        or dig(message, "Message", "Subject", "Data")
        or _raw(message).get("subject", "")
    )
    record_email(call, id, subject, _addressees(message), without(message, "Action", "Version"))
    tags = (message.get(name) for name in ("ReplacementTags", "EmailTags", "Tags", "DefaultEmailTags", "DefaultTags"))
    events = [{"Timestamp": call.now, "Type": type} for type in ("SEND", "DELIVERY")]
    row = {
        "MessageId": id,
        "FromEmailAddress": _source(message),
        "Subject": subject,
        "EmailTags": next(filter(None, tags), []),
        "Insights": [{"Destination": address, "Isp": "UNKNOWN_ISP", "Events": events} for address in everyone],
    }
    outbox.add(call, id, row)
    return id


def _check_source(message: Json) -> None:
    if not bare_address(_source(message)):
        raise Refusal(_INVALID, "The sender is missing or is not a valid address.")
    if not _raw(message) and not any(dig(message, *path) for path in _CONTENTS):
        raise Refusal(_INVALID, "A message needs simple, raw or template content.")


def _source(message: Json) -> Any:
    return message.get("FromEmailAddress") or message.get("Source") or dig(_raw(message), "headers", "from")


def _bulk(call: Call) -> list[Json]:
    """One message for each entry. SendRawEmail has `Destinations` too, but of plain addresses."""
    entries = as_list(call.params.get("BulkEmailEntries") or call.params.get("Destinations"))
    common = without(call.params, "BulkEmailEntries", "Destinations")
    return [] if _raw(common) else [common | as_object(entry) for entry in entries]


def _everyone(message: Json) -> list[str]:
    fields = [dig(message, "Destination", f"{name}Addresses") for name in ("To", "Cc", "Bcc")]
    envelope = [one for field in (*fields, message.get("Destinations")) for one in as_list(field)]
    return list(map(bare_address, envelope)) or everyone_in(as_object(_raw(message).get("headers")))


def _addressees(message: Json) -> tuple[str, ...]:
    to = tuple(map(bare_address, as_list(dig(message, "Destination", "ToAddresses"))))
    return addressees(_raw(message), to or _everyone(message))


def _raw(message: Json) -> Json:
    return as_object(_raw_holder(message).get("Data"))


def _raw_holder(message: Json) -> Json:
    return as_object(dig(message, "Content", "Raw") or message.get("RawMessage"))
