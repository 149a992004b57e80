"""Reading parameters whose shape has not been checked."""

from typing import Any

from .decoding import Malformed, decode_json
from .dialect import Json


def decode_object_or_array(encoded: bytes) -> Any:
    body = decode_json(encoded)
    if not isinstance(body, dict | list):
        raise Malformed("The body must be a JSON object or array.")
    return body


def dig(value: Any, *names: str) -> Any:
    """A nested field, or None where anything on the way is missing or no object."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def as_list(value: Any) -> list[Any]:
    if not value:
        return []
    return value if isinstance(value, list) else [value]


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}
