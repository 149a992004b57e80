"""Steps, captures and matchers as they are written."""

import re
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator
lazy import jsonpath_rfc9535

from indoubt.config.placeholders import names_in
from indoubt.config.table import Command, OneOrMore, Pattern, Table, Text, WrongKey
from indoubt.errors import nearest

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")


class RequestLine(NamedTuple):
    method: str
    target: str


def _request_line(written: Any) -> RequestLine:
    match written.split(None, 1) if isinstance(written, str) else None:
        case [method, _] if "/" in method or "." in method:
            raise ValueError(f'`{method}` is not an HTTP method; for a command, write run = "..."')
        case [method, _] if method.lower() not in _METHODS:
            meant = re.sub("`.*?`", lambda name: name[0].upper(), nearest(method, _METHODS))
            raise ValueError(f"`{method}` is not an HTTP method; {meant}")
        case [method, target] if target.startswith(("/", "{", "http://", "https://")):
            return RequestLine(method.upper(), target.strip())
        case [method, target]:
            raise ValueError(f'a path starts with a slash; did you mean "{method} /{target}"?')
    raise ValueError('write a method and a path, such as "POST /orders"')


def _json_path(path: str) -> str:
    try:
        jsonpath_rfc9535.compile(path)
    except (jsonpath_rfc9535.JSONPathError, ValueError, OverflowError) as error:
        meant = "" if path.startswith("$") else f'; did you mean "$.{path.lstrip(".")}"?'
        raise ValueError(f'"{path}" is not a JSONPath ({error.args[0]}){meant}') from None
    return path


JsonPath = Annotated[str, AfterValidator(_json_path)]
Http = Annotated[RequestLine, BeforeValidator(_request_line)]


class Capture(Table):
    path: JsonPath | None = None
    regex: Pattern | None = None
    header: str | None = None
    cookie: str | None = None

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError('give a JSONPath such as "$.id", or exactly one of `regex`, `header` and `cookie`')
        return self


class Step(Table):
    http: Http | None = None
    run: Command | None = None
    headers: dict[str, Text] = {}
    json_body: JsonValue = Field(default=None, alias="json")
    form: dict[str, OneOrMore[Text]] | None = None
    capture: dict[str, Capture] = {}

    @classmethod
    def expand(cls, written: Any) -> Any:
        if isinstance(written, str):
            kind = "http" if written.lower().startswith(_METHODS) and " /" in written else "run"
            raise ValueError(f'a step is a table; did you mean {{ {kind} = "{written}" }}?')
        return written

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.http is None) == (self.run is None):
            raise ValueError("a step has exactly one of `http` and `run`")
        if self.json_body is not None and self.form is not None:
            raise ValueError("a request has one body: `json` or `form`")
        if self.run and (self.headers or self.json_body is not None or self.form is not None):
            raise ValueError("`headers`, `json` and `form` belong to `http` steps")
        for name, capture in self.capture.items():
            if self.run and (capture.header or capture.cookie):
                raise WrongKey(f"capture.{name}", "a command has no headers or cookies; use a JSONPath or `regex`")
        return self

    @property
    def templates(self) -> dict[str, Any]:
        """The entries that may hold placeholders."""
        return {"http": self.http, "run": self.run, "headers": self.headers, "json": self.json_body, "form": self.form}

    @property
    def placeholders(self) -> list[str]:
        return names_in(list(self.templates.values()))


class Matcher(Table):
    status: OneOrMore[Annotated[int, Field(ge=100, le=599)]] | None = None
    exit: OneOrMore[int] | None = None
    json_subset: JsonValue = Field(default=None, alias="json")
    output: Pattern | None = None

    @model_validator(mode="after")
    def _can_tell_replies_apart(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("an empty matcher matches everything; give `status`, `json`, `exit` or `output`")
        if self.status and self.exit:
            raise ValueError("no reply has both `status` and `exit`; write a list of two matchers")
        return self
