"""The objects of one Stripe account, and the older view of them that search has."""

import os
from typing import Any

from ...dialect import Call, Json
from ...table import Table
from .params import no_such

_PREFIXES = {
    "charge": "ch",
    "customer": "cus",
    "invoice": "in",
    "invoiceitem": "ii",
    "payment_intent": "pi",
    "payment_method": "pm",
    "refund": "re",
    "setup_intent": "seti",
}
_SEARCHABLE = ("charge", "customer", "invoice", "payment_intent")
_PARENTS = ("customer", "payment_intent", "charge", "invoice", "email")
_DEFAULT_API_VERSION = "2026-12-16.endive"

Snapshot = tuple[Any, ...]


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


def has_prefix(kind: str, id: str) -> bool:
    return id.startswith(f"{_PREFIXES[kind]}_")


def snapshot(row: Json) -> Snapshot:
    """A third of the size of a copy. A row keeps its keys in order and never loses one, so it can name the values."""
    return tuple(row.values())


def thaw(row: Json, values: Snapshot) -> Json:
    return dict(zip(row, values, strict=False))


class Account:
    """Objects change only through `update`, which replaces nested values, so a shallow copy is a snapshot."""

    def __init__(self) -> None:
        self.tables = {kind: Table(*_PARENTS) for kind in _PREFIXES} | {"event": Table("type")}
        self.request_id = new_id("req")  # of the request being answered
        self.api_version = _DEFAULT_API_VERSION  # the last that a caller named: SDKs refuse events of another
        self.declines: dict[str, str] = {}  # by payment method id
        self.fixtures: set[str] = set()  # ids that came from the caller, not from here
        self._searchable_at: dict[str, dict[str, float]] = {kind: {} for kind in _SEARCHABLE}  # each row as it is now
        self._earlier: dict[tuple[str, str], list[tuple[float, Snapshot]]] = {}

    def get(self, kind: str, id: str) -> Json | None:
        return self.tables[kind].get(id)

    def require(self, kind: str, id: str, param: str = "id") -> Json:
        found = self.get(kind, id)
        if found is None:
            raise no_such(kind, id, param)
        return found

    def create(self, call: Call, kind: str, fields: Json, *, fixture_id: str | None = None) -> Json:
        """Add an object. One with a `fixture_id` is taken to have been there all along."""
        id = fixture_id or new_id(_PREFIXES[kind])
        row = {
            "id": id,
            "object": kind,
            "created": int(call.now),
            "livemode": False,
            "metadata": {},
            **fields,
        }
        if kind.endswith("_intent"):
            row["client_secret"] = new_id(f"{id}_secret")
        if fixture_id:
            self.fixtures.add(id)
        else:
            call.issued.append(id)
        self.tables[kind].add(row)
        if kind in _SEARCHABLE:
            self._searchable_at[kind][id] = call.searchable_at
        return row

    def update(self, call: Call, row: Json, **changes: Any) -> Json:
        kind, id = row["object"], row["id"]
        if kind in _SEARCHABLE:
            since = self._searchable_at[kind][id]
            if since != call.searchable_at:  # otherwise it is a state in the middle of this same request
                self._earlier.setdefault((kind, id), []).append((since, snapshot(row)))
                self._searchable_at[kind][id] = call.searchable_at
        self.tables[kind].update(row, changes)
        return row

    def as_search_sees(self, row: Json, now: float) -> Json | None:
        kind, id = row["object"], row["id"]
        if self._searchable_at[kind][id] <= now:
            return row
        earlier = reversed(self._earlier.get((kind, id), ()))
        return next((thaw(row, values) for since, values in earlier if since <= now), None)
