"""What came back from a step, and the values captured from it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

lazy import jsonpath_rfc9535

from indoubt.config.steps import Capture, Step


@cache
def json_query(path: str) -> jsonpath_rfc9535.JSONPathQuery:
    return jsonpath_rfc9535.compile(path)


@dataclass
class Response:
    status: int | None = None
    exit: int | None = None
    body: str = ""  # or standard output
    errors: str = ""  # the end of standard error
    headers: Mapping[str, str] = field(default_factory=dict)
    cookies: Mapping[str, str] = field(default_factory=dict)
    absence: str = ""  # why there was no reply
    delivered: bool = True

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError, RecursionError:
            return None

    @property
    def succeeded(self) -> bool:
        return self.exit == 0 or (self.status is not None and self.status < 400)

    def reads_like(self, other: Response) -> bool:
        def content(response: Response) -> tuple[Any, ...]:
            return response.status, response.exit, response.body if response.json is None else response.json

        return content(self) == content(other)

    def captures(self, step: Step) -> dict[str, Any]:
        found = {name: self._capture(capture) for name, capture in step.capture.items()}
        return {name: value for name, value in found.items() if value is not None}

    def _capture(self, capture: Capture) -> Any:
        if capture.header:
            return self.headers.get(capture.header)
        if capture.cookie:
            return self.cookies.get(capture.cookie)
        if capture.regex:
            found = re.search(capture.regex, self.body, re.MULTILINE)
            return found and found[1 if found.re.groups else 0]
        node = json_query(capture.path or "$").find_one(self.json)
        return None if node is None else node.value

    def __str__(self) -> str:
        if self.absence:
            return self.absence
        if self.status is not None:
            location = self.headers.get("Location")
            return " ".join(filter(None, [str(self.status), location and f"(to {location})", self.body.strip()]))
        errors = self.errors if self.exit or not self.body.strip() else ""
        return " ".join(filter(None, [f"exit {self.exit}", self.body.strip(), errors and f"(stderr: {errors})"]))
