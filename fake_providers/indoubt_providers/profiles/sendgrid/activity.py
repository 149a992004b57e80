"""Email Activity: one entry for each recipient, and the language that searches them."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from glob import escape
from itertools import islice
from typing import Any

from ...boolean_query import Query, Test, negated
from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...outbox import Outbox, Sent, moment, whole_number
from ...shapes import without

BAD_REQUEST = ErrorKind(400, "bad_request")
NOT_FOUND = ErrorKind(404, "not_found")

_TOKEN = re.compile(r""" "(?:\\.|[^"\\])*+" | '(?:\\.|[^'\\])*+' | \w+ | [<>!]= | \S """, re.VERBOSE)
_FIELDS = ("msg_id", "from_email", "to_email", "subject", "status", "template_id")
_DETAILS = ("template_id", "categories", "unique_args", "events")


def search(outbox: Outbox, call: Call) -> Json:
    limit = whole_number(call, "limit", 10, range(1, 1001), BAD_REQUEST)
    # Keywords and field names come in either case; quoted text keeps its own.
    tokens = (word.upper() if word[0].isalpha() else word for word in _TOKEN.findall(str(call.params.get("query", ""))))
    found = list(islice(filter(Query(tokens, _condition, BAD_REQUEST).parse(), outbox.newest_first(call)), limit))
    call.found_nothing = not found
    unread = {"opens_count": 0, "clicks_count": 0}
    return {"messages": [without(sent.row, *_DETAILS) | unread | {"last_event_time": _time(sent)} for sent in found]}


def retrieve(outbox: Outbox, call: Call) -> Json:
    sent = outbox.get(call, Refusal(NOT_FOUND, "not found", field="message_id"))
    events = [{"event_name": name, "processed": _time(sent)} for name in sent.row["events"]]
    return sent.row | {"unique_args": json.dumps(sent.row["unique_args"]), "events": events}


def _time(sent: Sent) -> str:
    return f"{datetime.fromtimestamp(sent.at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _condition(query: Query) -> Test:
    field = query.take().lower()
    if field == "contains":
        return _contains(query)
    if field == "last_event_time":
        return _period(query)
    if field == "unique_args":
        query.expect("[")
        name = _text(query)
        query.expect("]")
        return _comparison(query, lambda row: row["unique_args"].get(name), str)
    if field not in _FIELDS:
        query.refuse(f"indoubt's fake cannot search by {field!r}")
    return _comparison(query, lambda row: row[field], str.lower if field.endswith("_email") else str)


def _comparison(query: Query, read: Callable[[Json], Any], fold: Callable[[str], str]) -> Test:
    if query.skip("NOT"):
        return negated(_operation(query, query.take(), read, fold))
    if query.skip("!="):
        return negated(_operation(query, "=", read, fold))
    return _operation(query, query.take(), read, fold)


def _operation(query: Query, operator: str, read: Callable[[Json], Any], fold: Callable[[str], str]) -> Test:
    if operator == "IN":
        query.expect("(")
        patterns = [escape(_text(query))]
        while query.skip(","):
            patterns.append(escape(_text(query)))
        query.expect(")")
    elif operator == "LIKE":
        patterns = [escape(_text(query)).replace("%", "*").replace("_", "?")]
    elif operator == "=":
        patterns = [escape(_text(query))]
    else:
        query.refuse(f"indoubt's fake has no operator {operator!r}")
    return lambda sent: (
        (value := read(sent.row)) is not None and any(fnmatchcase(str(value), fold(one)) for one in patterns)
    )


def _contains(query: Query) -> Test:
    query.expect("(")
    field = query.take().lower()
    if field not in ("categories", "events"):
        query.refuse("Contains takes categories or events")
    query.expect(",")
    wanted = _text(query)
    query.expect(")")
    return lambda sent: wanted in sent.row[field]


def _period(query: Query) -> Test:
    operator, first = query.take(), _timestamp(query)
    if operator == "BETWEEN":
        query.expect("AND")
        last = _timestamp(query)
        return lambda sent: sent.within(first, last)
    if operator[0] not in "<>":
        query.refuse("last_event_time takes BETWEEN, < or >")
    return lambda sent: sent.within(start=first) if operator[0] == ">" else sent.within(end=first)


def _timestamp(query: Query) -> float:
    query.skip("TIMESTAMP")
    return moment(_text(query), BAD_REQUEST)


def _text(query: Query) -> str:
    token = query.take()
    if len(token) < 2 or token[0] not in "\"'":
        query.refuse(f"{token!r} stands where quoted text belongs")
    return re.sub(r"\\(.)", r"\1", token[1:-1])
