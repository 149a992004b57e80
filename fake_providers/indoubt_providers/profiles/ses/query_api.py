"""The v1 API: a form with dotted names goes in, and XML comes out."""

import re
import uuid
from html import escape
from typing import Any

from ...decoding import decode_form, nest
from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...outbox import Outbox
from ...wire import Reply
from . import sending

_NAMESPACE = "http://ses.amazonaws.com/doc/2010-12-01/"
_SINGLE = ("SendEmail", "SendRawEmail", "SendTemplatedEmail")
_BULK = "SendBulkTemplatedEmail"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def decode(body: bytes) -> Json:
    fields = decode_form(body).items()
    nested = nest((re.sub(r"\.([^.]*)", r"[\1]", name), value) for name, value in fields if isinstance(value, str))
    return {name: _with_lists(value) for name, value in nested.items()}


def effect(outbox: Outbox, call: Call) -> str | None:
    return "email" if call.params.get("Action") in (*_SINGLE, _BULK) else None


def run(outbox: Outbox, call: Call) -> Json:
    action = call.params.get("Action")
    if action in _SINGLE:
        return sending.send(outbox, call)
    if action == _BULK:
        return {"Status": sending.accept_bulk(outbox, call, "Success", "InvalidParameterValue")}
    if action == "GetSendQuota":
        return sending.QUOTA
    raise Refusal(ErrorKind(400, "InvalidAction"), f"indoubt's fake ses does not cover the action {action}.")


def result(body: Json, call: Call) -> Reply:
    action, id = call.params["Action"], str(uuid.uuid4())
    return _reply(200, f"{action}Response", {f"{action}Result": body, "ResponseMetadata": {"RequestId": id}}, id)


def error(refusal: Refusal) -> Reply:
    kind, id = refusal.kind, str(uuid.uuid4())
    fault = "Receiver" if kind.status >= 500 else "Sender"
    body = {"Error": {"Type": fault, "Code": kind.code or kind.type, "Message": refusal.message}, "RequestId": id}
    return _reply(kind.status, "ErrorResponse", body, id)


def _with_lists(value: Any) -> Any:
    """`Tags.member.1.Name` is in a list."""
    if not isinstance(value, dict):
        return value
    if isinstance(members := value.get("member"), dict):
        return [_with_lists(member) for member in members.values()]
    return {name: _with_lists(child) for name, child in value.items()}


def _reply(status: int, root: str, body: Json, request_id: str) -> Reply:
    document = f'<{root} xmlns="{_NAMESPACE}">{_xml(body)}</{root}>'
    return Reply(status, {"content-type": "text/xml", "x-amzn-requestid": request_id}, document.encode())


def _xml(value: Any) -> str:
    if isinstance(value, dict):
        return "".join(f"<{name}>{_xml(child)}</{name}>" for name, child in value.items())
    if isinstance(value, list):
        return "".join(_xml({"member": member}) for member in value)
    return escape(_NOT_XML.sub("?", str(value)), quote=False)
