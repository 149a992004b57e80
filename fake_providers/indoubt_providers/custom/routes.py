"""A described route at work: it checks the request, has its effect, and keeps or looks up what was made."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..decoding import flatten
from ..dialect import Call, Dialect, Route
from ..errors import CommonErrors, Refusal
from ..profile import Profile
from .routing import AddedRoutes
from .values import FRESH, Template, dig, scope_of

Stores = defaultdict[str, list[tuple[float, Any]]]  # each reply, with when a lagging lookup first shows it


@dataclass(frozen=True, slots=True, kw_only=True)
class Described:
    name: str
    status: int = 200
    reply: Template
    required: tuple[str, ...] = ()
    effect: str | None = None
    recipient: str | None = None  # a field of the request
    summary: Template | None = None
    store: str | None = None  # keeps each reply under this name
    source: str | None = None  # the store that it looks in
    single: bool = False  # it gives the newest match, or a 404
    where: Mapping[str, Template] = field(default_factory=dict)
    lagging: bool = False
    key_field: str | None = None  # by its flat name

    def recipients(self, call: Call) -> tuple[str, ...]:
        named = flatten({"to": dig(call.params, self.recipient)}).values() if self.recipient else ()
        return tuple(sorted({name.strip().lower() for name in named}))

    def run(self, stores: Stores, errors: CommonErrors, _: object, call: Call) -> Any:
        for name in self.required:
            if dig(call.params, name) in (None, ""):
                raise Refusal(errors.malformed, f"The field {name} is required.")
        scope = scope_of(call)
        if self.source:
            found = self._look_up(stores[self.source], scope, call.now)
            if self.single and not found:
                raise Refusal(replace(errors.unfaked, status=404), f"Nothing in {self.source} matches.")
            call.found_nothing = not found
            scope |= {"item": found[0]} if self.single else {"items": found, "count": len(found)}
        reply = self.reply.render(scope)
        if self.effect or self.store:
            # The whole id as the caller sees it, prefix and all, is what its later calls will carry.
            texts = _texts(reply)
            call.issued += dict.fromkeys(text for text in texts if any(scope[name] in text for name in FRESH))
        if self.effect:
            self._record(self.effect, call, scope)
        if self.store:
            stores[self.store].append((call.searchable_at, reply))
        return reply

    def _look_up(self, stored: list[tuple[float, Any]], scope: Mapping[str, Any], now: float) -> list[Any]:
        # A filter that the request leaves out lets everything through, but a fetch must say what it wants.
        given = {name: value for name, template in self.where.items() if (value := template.render(scope)) is not None}
        if self.single and not given:
            return []
        return [
            row
            for shown_at, row in reversed(stored)
            if (not self.lagging or shown_at <= now)
            and all(_texts(dig(row, name)) == _texts(value) for name, value in given.items())
        ]

    def _record(self, kind: str, call: Call, scope: Mapping[str, Any]) -> None:
        recipient = ", ".join(self.recipients(call)) or None
        summary = str(self.summary.render(scope)) if self.summary else f"to {recipient}" if recipient else call.path
        values = {f"path[{name}]": value for name, value in call.path_values.items()} | flatten(call.params)
        # A key in the body names the attempt, and is not part of what was asked for.
        values = {name: value for name, value in values.items() if name != self.key_field}
        call.record_effect(kind, next(iter(call.issued), scope["new_id"]), summary, values, recipient=recipient)


def _texts(value: Any) -> list[str]:
    """The plain values inside, as a form would spell them, so that 7 in JSON equals "7" in a query."""
    if isinstance(value, Mapping | list):
        return [text for item in (value.values() if isinstance(value, Mapping) else value) for text in _texts(item)]
    return [] if value is None else [value if isinstance(value, str) else json.dumps(value)]


def with_routes(profile: Profile, described: list[Described]) -> Profile:
    """The profile with more routes. One with the name of a route that it has takes that route's place."""

    def dialect() -> Dialect[Any]:
        stores: Stores = defaultdict(list)
        added = [
            Route(
                one.name,
                partial(one.run, stores, profile.errors),
                one.effect,
                one.status,
                bool(one.source),
                one.recipients,
            )
            for one in described
        ]
        extended = profile.dialect()
        extended.router = AddedRoutes(added, extended.router)
        return extended

    return replace(profile, dialect=dialect)
