"""Postmark's Email, Templates and outbound Messages APIs."""

import math
import uuid
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from ..decoding import flatten
from ..dialect import Call, Dialect, Json, Route, Router
from ..errors import CommonErrors, ErrorKind, Refusal
from ..mail import bare_address, bare_addresses, everyone_in, record_email
from ..outbox import Outbox, moment, whole_number
from ..profile import Profile
from ..shapes import as_list, as_object, decode_object_or_array, without
from ..wire import Reply, Request

MAX_BATCH = 500
MAX_RECIPIENTS = 50

_TOKEN_HEADER = "x-postmark-server-token"
_VALIDATING_TOKEN = "POSTMARK_API_TEST"
_ARRAY = "(array)"  # a batch is answered with a bare array
_BAD_TOKEN = ErrorKind(401, "10")
_INVALID = ErrorKind(422, "300")
_BAD_SEARCH = ErrorKind(422, "700")


def effect(outbox: Outbox, call: Call) -> str | None:
    return None if call.request.headers.get(_TOKEN_HEADER) == _VALIDATING_TOKEN else "email"


def send(outbox: Outbox, call: Call) -> Json:
    return _accept(outbox, call, call.params)


def send_batch(outbox: Outbox, call: Call) -> Json:
    batch = _batch(call)
    if not isinstance(batch, list):
        raise Refusal(ErrorKind(422, "403"), "A batch is an array of messages.")
    if len(batch) > MAX_BATCH:
        raise Refusal(ErrorKind(422, "410"), f"A batch has at most {MAX_BATCH} messages.")
    results = []
    for message in batch:
        try:
            results.append(_accept(outbox, call, message))
        except Refusal as refusal:
            results.append(_error(refusal))
    return {_ARRAY: results}


def search(outbox: Outbox, call: Call) -> Json:
    count = whole_number(call, "count", 100, range(1, 501), _BAD_SEARCH)
    offset = whole_number(call, "offset", 0, range(10_000), _BAD_SEARCH)
    wanted = {name.lower(): value for name, value in flatten(call.params).items() if value}
    start, end = (
        _bound(wanted.get("fromdate"), "00:00:00", -math.inf),
        _bound(wanted.get("todate"), "23:59:59", math.inf),
    )
    found = [sent.row for sent in outbox.newest_first(call) if sent.within(start, end) and _matches(sent.row, wanted)]
    call.found_nothing = not found
    page = [without(row, "TextBody", "HtmlBody") for row in found[offset : offset + count]]
    return {"TotalCount": len(found), "Messages": page}


def details(outbox: Outbox, call: Call) -> Json:
    row = outbox.get(call, Refusal(ErrorKind(422, "701"), "This message was not found.")).row
    delivered = {"Type": "Delivered", "ReceivedAt": row["ReceivedAt"], "Details": {}}
    return row | {"MessageEvents": [{"Recipient": address, **delivered} for address in row["Recipients"]]}


def _bound(text: str | None, time_of_day: str, otherwise: float) -> float:
    if text is None:
        return otherwise
    return moment(text if ":" in text else f"{text}T{time_of_day}", _BAD_SEARCH, ZoneInfo("America/New_York"))


def _matches(row: Json, wanted: dict[str, str]) -> bool:
    offered = {
        "recipient": row["Recipients"],
        "fromemail": [bare_address(row["From"])],
        "tag": [row["Tag"]],
        "subject": [row["Subject"]],
        "status": ["sent", "processed"],
        "messagestream": [row["MessageStream"]],
    } | {f"metadata_{name}": [value] for name, value in _fields(row["Metadata"]).items()}
    return all(
        value.lower() in (str(one).lower() for one in offered.get(name, ()))
        for name, value in ({"messagestream": "outbound"} | wanted).items()
        if name in offered or name.startswith("metadata_")
    )


def _accept(outbox: Outbox, call: Call, written: Any) -> Json:
    message = _checked(_fields(written), templated="template" in call.path.lower())
    id, now = str(uuid.uuid4()), datetime.fromtimestamp(call.now, UTC).isoformat()
    sent = effect(outbox, call)
    if sent:
        record_email(call, id, message.get("subject"), bare_addresses(message["to"]), written)
        outbox.add(call, id, {"MessageID": id, "ReceivedAt": now, **_row(message)})
    said = "OK" if sent else "Test job accepted"
    return {"To": message["to"], "SubmittedAt": now, "MessageID": id, "ErrorCode": 0, "Message": said}


def _checked(message: Json, *, templated: bool) -> Json:
    if not bare_address(message.get("from")):
        raise Refusal(_INVALID, "Invalid 'From' address.")
    everyone = everyone_in(message)
    if not bare_addresses(message.get("to")) or not all(everyone) or len(everyone) > MAX_RECIPIENTS:
        raise Refusal(
            _INVALID, f"'To', 'Cc' and 'Bcc' take 1 to {MAX_RECIPIENTS} valid addresses, one of them in 'To'."
        )
    if templated and not (message.get("templateid") or message.get("templatealias")):
        raise Refusal(ErrorKind(422, "1101"), "Give a 'TemplateId' or a 'TemplateAlias'.")
    if not templated and not (message.get("textbody") or message.get("htmlbody")):
        raise Refusal(_INVALID, "Give a 'TextBody', an 'HtmlBody' or both.")
    return message


def _row(message: Json) -> Json:
    return {
        **{
            name: [{"Email": address, "Name": ""} for address in bare_addresses(message.get(name.lower()))]
            for name in ("To", "Cc", "Bcc")
        },
        **{name: message.get(name.lower()) or "" for name in ("From", "Subject", "Tag", "TextBody", "HtmlBody")},
        "Recipients": everyone_in(message),
        "MessageStream": message.get("messagestream") or "outbound",
        "Metadata": as_object(message.get("metadata")),
        "Attachments": [_fields(attachment).get("name") for attachment in as_list(message.get("attachments"))],
        "Status": "Sent",
        "TrackOpens": bool(message.get("trackopens")),
        "TrackLinks": message.get("tracklinks") or "None",
        "Sandboxed": False,
    }


def _batch(call: Call) -> Any:
    return _fields(call.params).get("messages", call.params)


def _fields(value: Any) -> Json:
    """Clients differ in how they capitalise names, and Postmark takes them all."""
    return {name.lower(): field for name, field in as_object(value).items()}


def _error(refusal: Refusal) -> Json:
    return {"ErrorCode": int(refusal.kind.type), "Message": refusal.message}


class PostmarkDialect(Dialect[Outbox]):
    credential_form = "X-Postmark-Server-Token: TOKEN"
    router = Router(
        [
            Route("POST /email", send, effect),
            Route("POST /email/withTemplate", send, effect),
            Route("POST /email/batch", send_batch, effect),
            Route("POST /email/batchWithTemplates", send_batch, effect),
            Route("GET /messages/outbound", search),
            Route("GET /messages/outbound/{id}/details", details),
        ]
    )

    def __init__(self) -> None:
        self.state = Outbox()

    def decode_body(self, request: Request) -> Any:
        return decode_object_or_array(request.body)

    def credential(self, request: Request) -> str:
        return request.headers.get(_TOKEN_HEADER, "").strip()

    def recipients(self, call: Call) -> tuple[str, ...]:
        return tuple(to for message in as_list(_batch(call)) for to in bare_addresses(_fields(message).get("to")))

    def error_body(self, refusal: Refusal) -> Json:
        return _error(refusal)

    def reply(self, status: int, body: Json) -> Reply:
        return super().reply(status, body.get(_ARRAY, body))


_API_KEY = "indoubt-test-token"

PROFILE = Profile(
    name="postmark",
    hosts=("api.postmarkapp.com",),
    window=None,
    api_key=_API_KEY,
    webhook_secret="",
    auth_headers={"X-Postmark-Server-Token": _API_KEY},
    live_credential=None,  # a real token is a plain UUID
    keys=None,
    errors=CommonErrors(
        no_credential=_BAD_TOKEN,
        live_credential=_BAD_TOKEN,
        malformed=ErrorKind(422, "402"),
        oversized=ErrorKind(413, "300"),
        unfaked=ErrorKind(404, "404"),
        internal=ErrorKind(500, "500"),
    ),
    max_body_bytes=50 * 2**20,
    dialect=PostmarkDialect,
    assumed=(
        "Search and details trail a send by `lag`.",
        "A search matches whole values in any case, in the `outbound` stream unless it names another.",
        "Error codes 700, 701 and 1101, and the bodies of 404, 413 and 500.",
    ),
)
