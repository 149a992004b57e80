"""Mail Send. Each personalization is a message of its own."""

import secrets
from typing import Any

from ...dialect import Call, Json
from ...errors import Refusal
from ...mail import bare_address, record_email
from ...outbox import Outbox
from ...shapes import as_list, as_object, dig, without
from .activity import BAD_REQUEST

MAX_PERSONALIZATIONS = 1000


def effect(outbox: Outbox, call: Call) -> str | None:
    return None if dig(call.params, "mail_settings", "sandbox_mode", "enable") is True else "email"


def recipients(call: Call) -> tuple[str, ...]:
    return tuple(to for one in as_list(call.params.get("personalizations")) for to in _addresses(one, "to"))


def send(outbox: Outbox, call: Call) -> Json:
    personalizations = call.params.get("personalizations")
    if not isinstance(personalizations, list) or not 1 <= len(personalizations) <= MAX_PERSONALIZATIONS:
        raise _invalid("personalizations", f"must be an array of 1 to {MAX_PERSONALIZATIONS} objects")
    common = without(call.params, "personalizations")
    messages = [_message(common, as_object(one), index) for index, one in enumerate(personalizations)]
    if not effect(outbox, call):
        return {}
    id = secrets.token_hex(11)
    call.issued.append(id)
    for index, message in enumerate(messages):
        record_email(call, f"{id}.{index}", message.get("subject"), _addresses(message, "to"), message)
        for copy, address in enumerate(_addresses(message, "to", "cc", "bcc")):
            msg_id = f"{id}.{index}.{copy}"
            outbox.add(call, msg_id, _activity(message, msg_id, address))
    return {"id": id}


def _message(common: Json, personalization: Json, index: int) -> Json:
    message = common | {name: value for name, value in personalization.items() if value}
    for name in ("custom_args", "headers"):
        message[name] = as_object(common.get(name)) | as_object(personalization.get(name))
    if not _addresses(personalization, "to") or not all(_addresses(message, "to", "cc", "bcc")):
        raise _invalid(f"personalizations.{index}.to", "needs at least one object, each with a valid `email`")
    if not bare_address(dig(message, "from", "email")):
        raise _invalid("from.email", "must be a valid address")
    for name, kind in (("subject", str), ("content", list)):
        if not message.get("template_id") and not (message.get(name) and isinstance(message[name], kind)):
            raise _invalid(name, "is required unless there is a `template_id`")
    return message


def _activity(message: Json, msg_id: str, address: str) -> Json:
    return {
        "msg_id": msg_id,
        "from_email": bare_address(message["from"]["email"]),
        "to_email": address,
        "subject": message.get("subject") or "",
        "status": "delivered",
        "template_id": message.get("template_id") or "",
        "categories": as_list(message.get("categories")),
        "unique_args": message["custom_args"],
        "events": ["processed", "delivered"],
    }


def _addresses(message: Any, *fields: str) -> list[str]:
    return [bare_address(dig(one, "email")) for name in fields for one in as_list(dig(message, name))]


def _invalid(field: str, problem: str) -> Refusal:
    return Refusal(BAD_REQUEST, f"`{field}` {problem}.", field=field)
