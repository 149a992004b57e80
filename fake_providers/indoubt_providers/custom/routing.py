"""Added routes in front of a provider's own. A `{name}` may be part of a segment, as in `/Messages/{sid}.json`."""

import re
from collections.abc import Sequence
from typing import Any

from ..dialect import Route, Router

PART = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")

Match = tuple[Route[Any], dict[str, str]]


def _pattern(name: str) -> re.Pattern[str]:
    method, _, path = name.partition(" ")
    pieces = PART.split(path.strip("/"))
    path = "".join(f"(?P<{piece}>[^/]+)" if odd % 2 else re.escape(piece) for odd, piece in enumerate(pieces))
    return re.compile(f"{method} {path}")


def _vagueness(match: Match) -> tuple[int, int]:
    return len(match[1]), sum(map(len, match[1].values()))


class AddedRoutes(Router[Any]):
    def __init__(self, added: Sequence[Route[Any]], base: Router[Any]) -> None:
        self.routes = tuple({route.name: route for route in (*base.routes, *added)}.values())
        self._added = [(_pattern(route.name), route) for route in added]
        self._base = base

    def match(self, method: str, segments: list[str]) -> Match | None:
        # A slash that was sent escaped belongs to its segment.
        line = f"{method} " + "/".join(segment.replace("/", "\0") for segment in segments)
        matches = [
            (route, {name: value.replace("\0", "/") for name, value in found.groupdict().items()})
            for pattern, route in self._added
            if (found := pattern.fullmatch(line))
        ]
        return min(filter(None, [*matches, self._base.match(method, segments)]), key=_vagueness, default=None)
