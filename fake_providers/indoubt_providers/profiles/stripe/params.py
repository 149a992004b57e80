"""Typed parameters out of a form, and the errors for wrong ones. Unknown parameters are ignored."""

import re
from typing import Any

from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal

INVALID_REQUEST = "invalid_request_error"
MAX_AMOUNT = 99_999_999


def invalid(message: str, param: str | None = None, code: str | None = None) -> Refusal:
    return Refusal(ErrorKind(400, INVALID_REQUEST, code), message, param=param)


def missing(param: str) -> Refusal:
    return invalid(f"Missing required param: {param}.", param, "parameter_missing")


def wrong_state(message: str, code: str | None = None, **details: Any) -> Refusal:
    return Refusal(ErrorKind(400, INVALID_REQUEST, code), message, executed=True, **details)


def no_such(kind: str, id: str, param: str = "id") -> Refusal:
    status = 404 if param == "id" else 400
    return Refusal(ErrorKind(status, INVALID_REQUEST, "resource_missing"), f"No such {kind}: '{id}'", param=param)


def nested(call: Call, *names: str) -> Any:
    value = call.params
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(call: Call, *names: str) -> str | None:
    """`text(call, "card", "number")` reads `card[number]`. An empty value is an unset one."""
    value = nested(call, *names)
    if isinstance(value, dict):
        param = names[0] + "".join(f"[{name}]" for name in names[1:])
        raise invalid(f"Invalid string: {param} takes a single value.", param)
    return value or None


def texts(call: Call, name: str) -> list[str]:
    value = call.params.get(name)
    items = value.values() if isinstance(value, dict) else [value]
    return [item for item in items if item and isinstance(item, str)]


def flag(call: Call, name: str, *, default: bool = False) -> bool:
    """Never raises, so it can also serve to read a request. Python's `True` and PHP's `1` count."""
    value = call.params.get(name)
    return str(value).lower() not in ("false", "0", "none") if value else default


def integer(call: Call, *names: str) -> int | None:
    value = text(call, *names)
    if value is None:
        return None
    if not re.fullmatch(r"-?[0-9]{1,18}", value):
        raise invalid(f"Invalid integer: {value}", names[0], "parameter_invalid_integer")
    return int(value)


def amount(call: Call, name: str = "amount", *, default: int | None = None, at_most: int = MAX_AMOUNT) -> int:
    value = integer(call, name)
    if value is None:
        if default is None:
            raise missing(name)
        return default
    if value < 1:
        raise invalid(f"The {name} must be at least 1.", name, "amount_too_small")
    if value > at_most:
        raise invalid(f"The {name} must be no more than {at_most}.", name, "amount_too_large")
    return value


def currency(call: Call, *, default: str | None = None) -> str:
    value = text(call, "currency") or default
    if value is None:
        raise missing("currency")
    if not re.fullmatch(r"[A-Za-z]{3}", value):
        raise invalid(f"Invalid currency: {value}.", "currency")
    return value.lower()


def metadata(call: Call, current: Json | None = None) -> Json:
    """A new table with the changes merged in. An empty value unsets one key, or all of them."""
    given = call.params.get("metadata", {})
    if given == "":
        return {}
    if not isinstance(given, dict) or not all(isinstance(value, str) for value in given.values()):
        raise invalid("Invalid metadata: send it as metadata[key]=value.", "metadata")
    return {key: value for key, value in {**(current or {}), **given}.items() if value}


def fields(call: Call, *names: str) -> Json:
    """The metadata and plain text fields of a new object."""
    return {"metadata": metadata(call), **{name: text(call, name) for name in names}}


def changes(call: Call, current: Json, *names: str) -> Json:
    """The same for an update, which leaves alone what it does not name."""
    given = {name: text(call, name) for name in names if name in call.params}
    return {"metadata": metadata(call, current["metadata"]), **given}
