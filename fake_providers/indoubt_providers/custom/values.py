"""What a template can say about the call that it answers."""

import secrets
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ..dialect import Call

FRESH = ("new_id", "new_uuid")
OF_ANY_CALL = (*FRESH, "now", "now_iso", "key", "request", "request.*", "header.*")


@dataclass(frozen=True, slots=True)
class Template:
    names: tuple[str, ...]
    fill: Callable[[Mapping[str, Any]], Any]

    def render(self, scope: Mapping[str, Any]) -> Any:
        return self.fill({name: dig(scope, name) for name in self.names})


def scope_of(call: Call) -> dict[str, Any]:
    return {
        "new_id": secrets.token_hex(16),
        "new_uuid": str(uuid.uuid4()),
        "now": int(call.now),
        "now_iso": datetime.fromtimestamp(call.now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "key": call.key,
        "request": call.params,
        "path": call.path_values,
        "header": call.request.headers,
    }


def dig(value: Any, dotted: str) -> Any:
    """The value at `to.0.number`, or None."""
    for name in dotted.split("."):
        if isinstance(value, list):
            value = value[int(name)] if name.isdecimal() and int(name) < len(value) else None
        else:
            value = value.get(name) if isinstance(value, Mapping) else None
    return value
