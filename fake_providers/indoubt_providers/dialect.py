"""What a provider adds to the shared core: routes, a body format and an error shape."""

import json
from abc import ABC, abstractmethod
from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import Refusal
from .wire import Callback, Course, Effect, Notice, Reply, Request

Json = dict[str, Any]


@dataclass(slots=True)
class Call:
    """A decoded request, and what has come of it so far."""

    request: Request
    path: str
    path_values: Mapping[str, str]
    params: Any
    key: str | None
    now: float
    searchable_at: float = 0.0
    found_nothing: bool = False
    effects: list[Effect] = field(default_factory=list)
    issued: list[str] = field(default_factory=list)
    released: list[str] = field(default_factory=list)
    notices: list[Notice] | None = None  # None: nobody listens, so none is built
    frees_key_on: str | None = None  # a route on which this request's key may be used afresh
    course: Course | None = None
    # What is left to do for a payment that it left pending, given a later call and whether the payment succeeds.
    endings: list[Callable[[Call, bool], None]] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.path_values["id"]

    def record_effect(
        self,
        kind: str,
        id: str,
        summary: str,
        values: Mapping[str, str],
        *,
        recipient: str | None = None,
        provisional: bool = False,
    ) -> None:
        self.effects.append(Effect(kind, id, summary, recipient, values, provisional, self.key, self.now))


@dataclass(frozen=True, slots=True)
class Route[State]:
    name: str  # "POST /v1/charges/{id}/capture"
    # Raises any refusal before it records an effect.
    run: Callable[[State, Call], Json]
    # The kind of effect that it asks for, or a function that tells without changing anything.
    effect: str | Callable[[State, Call], str | None] | None = None
    status: int = 200  # of a success
    lookup: bool = False  # it only reads, although its method is not GET
    recipients: Callable[[Call], tuple[str, ...]] | None = None  # where the dialect cannot tell


class Router[State]:
    def __init__(self, routes: Iterable[Route[State]]) -> None:
        self.routes = tuple(routes)
        self._by_shape: dict[tuple[str, int], list[tuple[list[str], Route[State]]]] = defaultdict(list)
        # Literal segments win: /charges/search is not the charge called "search".
        for route in sorted(self.routes, key=lambda route: route.name.count("{")):
            method, pattern = route.name.split(" /")
            parts = pattern.split("/")
            self._by_shape[method, len(parts)].append((parts, route))

    def match(self, method: str, segments: list[str]) -> tuple[Route[State], dict[str, str]] | None:
        for parts, route in self._by_shape.get((method, len(segments)), ()):
            pairs = list(zip(parts, segments, strict=True))
            if all(part == segment or (part[:1] == "{" and segment) for part, segment in pairs):
                return route, {part[1:-1]: segment for part, segment in pairs if part[:1] == "{"}
        return None


class Dialect[State](ABC):
    """One running provider's objects, and its way of speaking about them."""

    router: Router[State]
    state: State
    credential_form = "Authorization: Bearer KEY"  # for the message to a caller that sent none

    @abstractmethod
    def decode_body(self, request: Request) -> Any:
        """Parameters from a body that is not empty. Raises `Malformed`."""

    @abstractmethod
    def error_body(self, refusal: Refusal) -> Json: ...

    def match(self, method: str, segments: list[str]) -> tuple[Route[State], dict[str, str]] | None:
        """The route for a path, and the values in that path."""
        return self.router.match(method, segments)

    def credential(self, request: Request) -> str:
        """The bearer token or the basic user name; empty when there is neither."""
        scheme, _, token = request.headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() == "basic":
            try:
                return b64decode(token).decode().partition(":")[0]
            except ValueError:
                return ""
        return token.strip() if scheme.lower() == "bearer" else ""

    def recipients(self, call: Call) -> tuple[str, ...]:
        """Who a request's messages are for. It has not been validated yet."""
        return ()

    def execute(self, route: Route[State], call: Call) -> Reply:
        body = route.run(self.state, call)
        call.found_nothing |= body.get("data") == []
        return self.reply(route.status, self.present(body, call))

    def present(self, body: Json, call: Call) -> Json:
        """A route's result as the caller asked to see it."""
        return body

    def replay(self, route: Route[State], call: Call, stored: Reply) -> Reply:
        """What a repeated request gets. Changes nothing."""
        return stored

    def refuse(self, refusal: Refusal) -> Reply:
        return self.reply(refusal.kind.status, self.error_body(refusal))

    def reply(self, status: int, body: Json) -> Reply:
        """The part of an answer that a key stores."""
        return Reply(status, {"content-type": "application/json"}, json.dumps(body).encode())

    @property
    def makes_notices(self) -> bool:
        return type(self).sign is not Dialect.sign

    def sign(self, notice: Notice, url: str, secret: str, now: float) -> Callback:
        """Only a dialect that makes notices needs this."""
        raise NotImplementedError

    def fresh_headers(self, reply: Reply, key: str | None, *, replayed: bool) -> dict[str, str]:
        """Headers made anew for each answer, a replay included."""
        return {}
