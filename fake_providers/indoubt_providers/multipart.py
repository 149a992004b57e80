"""A form that may hold files and repeat a field, URL-encoded or multipart."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import collapse_rfc2231_value
from typing import Any
from urllib.parse import parse_qsl

from .decoding import MAX_FIELDS, Malformed
from .dialect import Json
from .mime import LENIENT
from .wire import Request

_MAX_HEAD = 8192
_INDEX = re.compile(r"\[[0-9]*\]$")

ReadFile = Callable[[str, str, bytes], Any]  # from the field's name, the file's name and its content


def decode_fields(request: Request, read_file: ReadFile) -> Json:
    """A field given more than once, with or without `[]` or `[0]` after its name, becomes a list."""
    fields: dict[str, list[Any]] = defaultdict(list)
    try:
        for name, value in _pairs(request, read_file):
            fields[_INDEX.sub("", name)].append(value)
    except Malformed:
        raise
    except ValueError as error:
        raise Malformed(f"The form must be UTF-8 and have at most {MAX_FIELDS} fields.") from error
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def _pairs(request: Request, read_file: ReadFile) -> Iterator[tuple[str, Any]]:
    head = _headers(b"content-type: " + request.headers.get("content-type", "").encode(errors="replace"))
    if head.get_content_maintype() != "multipart":
        yield from parse_qsl(request.body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
        return
    boundary = head.get_boundary()
    # Split by hand, since the email parser reads a 25 MB recording line by line.
    parts = (b"\r\n" + request.body).split(f"\r\n--{boundary}".encode(), MAX_FIELDS + 1)[1:]
    if not boundary or not parts or not parts.pop().startswith(b"--"):
        raise Malformed(f"A multipart body needs its boundary around each of at most {MAX_FIELDS} parts.")
    for part in parts:
        raw_headers, _, content = part.partition(b"\r\n\r\n")
        headers = _headers(raw_headers.lstrip())
        name = collapse_rfc2231_value(headers.get_param("name", "", "content-disposition"))
        if not name:
            raise Malformed("Each part of a multipart body needs a name in its Content-Disposition.")
        filename = headers.get_filename()
        yield name, content.decode() if filename is None else read_file(name, filename, content)


def _headers(raw: bytes) -> Message:
    headers = BytesHeaderParser(policy=LENIENT).parsebytes(raw[:_MAX_HEAD])
    try:
        for name in ("content-type", "content-disposition"):
            headers.get_params(header=name)
    except TypeError:  # the email package's answer to `name*=a; name*0=b`
        raise Malformed("A header gives one parameter both whole and in numbered pieces.") from None
    return headers
