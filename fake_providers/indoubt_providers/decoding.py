"""Bytes to parameters, within limits, and parameters to flat field names."""

import json
import re
from collections.abc import Iterable
from typing import Any, NoReturn
from urllib.parse import parse_qsl

MAX_DEPTH = 16
MAX_FIELDS = 10_000
MAX_NAME_LENGTH = 1_000
_LONGEST_NUMBER_LIST = 64  # a longer one is a file sent byte by byte, and counts as one value

_FIELD_NAME = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\])*)")


class Malformed(ValueError):
    """The request cannot be decoded. The message is for its sender."""


def decode_form(encoded: bytes) -> dict[str, Any]:
    if not encoded:  # as the query of nearly every POST is
        return {}
    try:
        pairs = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except ValueError as error:
        raise Malformed(f"The form must be UTF-8 and have at most {MAX_FIELDS} fields.") from error
    return nest(pairs)


def nest(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Nest `a[b]=1`. A list, `a[0]=` or `a[]=`, becomes a table keyed "0", "1", ..."""
    form: dict[str, Any] = {}
    for name, value in pairs:
        *parents, last = _split_name(name)
        table = form
        for part in parents:
            table = table.setdefault(part or str(len(table)), {})
            if not isinstance(table, dict):
                break
        if not isinstance(table, dict) or isinstance(table.get(last), dict):
            raise Malformed(f"The field {name} is given both as a value and as a table.")
        table[last or str(len(table))] = value
    return form


def _split_name(name: str) -> list[str]:
    _check_limits(name, depth=name.count("["))
    match = _FIELD_NAME.fullmatch(name)
    if match is None:
        raise Malformed(f"The field name {name!r} is empty or has unbalanced brackets.")
    return [match[1], *(match[2][1:-1].split("][") if match[2] else [])]


def decode_json(encoded: bytes) -> Any:
    try:
        return json.loads(encoded.decode(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"The body is not valid JSON: {error}.") from error


def decode_json_object(encoded: bytes) -> dict[str, Any]:
    """`null` counts as an empty object: clients send it for "no body"."""
    body = decode_json(encoded)
    if not isinstance(body, dict | None):
        raise Malformed("The body must be a JSON object.")
    return body or {}


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def flatten(params: Any) -> dict[str, str]:
    """Name every value as a form would: `metadata[order]`, `to[0]`. Nulls are left out."""
    flat: dict[str, str] = {}
    _flatten_into(flat, "", params, depth=-1)
    return flat


def _flatten_into(flat: dict[str, str], name: str, value: Any, depth: int) -> None:
    _check_limits(name, depth)
    if isinstance(value, dict | list) and not _is_byte_list(value):
        for part, child in value.items() if isinstance(value, dict) else enumerate(value):
            _flatten_into(flat, f"{name}[{part}]" if name else str(part), child, depth + 1)
    elif value is not None:
        flat[name] = _whole_text(value if isinstance(value, str) else json.dumps(value))
        if len(flat) > MAX_FIELDS:
            raise Malformed(f"A request has at most {MAX_FIELDS} fields.")


def _is_byte_list(value: Any) -> bool:
    return (
        isinstance(value, list) and len(value) > _LONGEST_NUMBER_LIST and all(isinstance(item, int) for item in value)
    )


def _check_limits(name: str, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Malformed(f"Fields nest at most {MAX_DEPTH} deep.")
    if len(_whole_text(name)) > MAX_NAME_LENGTH:
        raise Malformed(f"A field name has at most {MAX_NAME_LENGTH} characters.")


def _whole_text(text: str) -> str:
    # JSON can spell half a surrogate pair, which nothing that reports on the ledger could print.
    if not text.isascii() and re.search(r"[\ud800-\udfff]", text):
        raise Malformed("The request holds text that is not valid Unicode.")
    return text
