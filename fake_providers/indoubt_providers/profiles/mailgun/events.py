"""The event log: filters, a time range, and pages that are followed until one is empty."""

import json
import math
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from urllib.parse import quote

from ...boolean_query import Query, Test
from ...decoding import decode_json_object, flatten
from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...outbox import Outbox, Sent, moment, whole_number
from ...shapes import as_list, dig, without

BAD_REQUEST = ErrorKind(400, "bad_request")

_TOKEN = re.compile(r'"[^"]*"|[()]|[^\s()]+')
_OPTIONS = ("begin", "end", "ascending", "limit", "pretty", "after")
_FILTERS = ("event", "recipient", "from", "to", "subject", "message-id", "tags", "attachment", "severity", "list")


def search(outbox: Outbox, call: Call) -> Json:
    if page := call.path_values.get("page") or call.params.get("page"):
        call.params = _unpacked(str(page))
    params = {name: value for name, value in flatten(call.params).items() if value}
    limit = whole_number(call, "limit", 100, range(1, 301), BAD_REQUEST)
    tests = [_filter(name, text) for name, text in without(params, *_OPTIONS).items()]
    suffix = f"@{call.path_values['domain']}"
    found = [
        sent.row
        for sent in _in_range(list(outbox.newest_first(call)), params)
        if sent.row["message"]["headers"]["message-id"].endswith(suffix) and all(test(sent) for test in tests)
    ]
    call.found_nothing = not found  # the empty page after the last one does not say that
    after = params.get("after")
    start = next((place + 1 for place, row in enumerate(found) if row["id"] == after), 0)
    items = found[start : start + limit]
    first = _link(call, without(params, "after"))
    following = _link(call, params | ({"after": items[-1]["id"]} if items else {}))
    return {"items": items, "paging": {"first": first, "previous": first, "next": following, "last": following}}


def _in_range(newest_first: list[Sent], params: dict[str, str]) -> list[Sent]:
    """The range runs from `begin` towards `end`, whichever is the earlier."""
    begin, end = (moment(params[name], BAD_REQUEST) if name in params else None for name in ("begin", "end"))
    ascending = params.get("ascending", "").lower() in ("yes", "true")
    if begin is not None and end is not None:
        ascending = begin <= end
    low, high = (begin, end) if ascending else (end, begin)
    found = [sent for sent in newest_first if sent.within(low or 0, math.inf if high is None else high)]
    return found[::-1] if ascending else found


def _filter(name: str, expression: str) -> Test:
    if name not in _FILTERS:
        raise Refusal(BAD_REQUEST, f"Unknown parameter: {name}. indoubt's fake filters by {', '.join(_FILTERS)}.")

    def term(query: Query) -> Test:
        words = re.escape(query.take().strip('"<>'))
        whole = re.compile(rf"(?<![\w+-])(?<!\w\.){words}(?![\w@-])", re.IGNORECASE)
        return lambda sent: bool(whole.search(_searched(sent.row, name)))

    return Query(_TOKEN.findall(expression), term, BAD_REQUEST).parse()


def _searched(event: Json, name: str) -> str:
    message = event["message"]
    fields = event | message["headers"] | {"attachment": [dig(file, "filename") for file in message["attachments"]]}
    return " ".join(map(str, as_list(fields.get(name))))


def _link(call: Call, params: dict[str, str]) -> str:
    host = call.request.headers.get("host", "api.mailgun.net")
    scheme = "http" if ":" in host.removesuffix(":443") else "https"
    page = urlsafe_b64encode(json.dumps(params).encode()).decode().rstrip("=")
    # Some SDKs follow only the link's path and some only its query.
    return f"{scheme}://{host}/v3/{quote(call.path_values['domain'])}/events/{page}?page={page}"


def _unpacked(page: str) -> Json:
    try:
        return flatten(decode_json_object(urlsafe_b64decode(page + "==")))
    except ValueError:
        raise Refusal(BAD_REQUEST, "The page is not one from a `paging` link.") from None
