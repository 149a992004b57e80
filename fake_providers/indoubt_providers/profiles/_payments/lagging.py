"""A listing that trails the truth."""

from collections.abc import Iterator
from copy import deepcopy

from ...dialect import Call, Json


class Lagging:
    def __init__(self) -> None:
        self._position: dict[str, int] = {}
        self._versions: list[list[tuple[float, Json]]] = []

    def __contains__(self, id: str) -> bool:
        return id in self._position

    def publish(self, call: Call, id: str, row: Json) -> None:
        """List a row as it is now, once the lag has passed."""
        if id not in self._position:
            self._position[id] = len(self._versions)
            self._versions.append([])
        self._versions[self._position[id]].append((call.searchable_at, deepcopy(row)))

    def visible(self, now: float, *, newest_first: bool = False, after: str = "") -> Iterator[Json]:
        step, first, end = (-1, len(self._versions) - 1, -1) if newest_first else (1, 0, len(self._versions))
        for position in range(self._position[after] + step if after else first, end, step):
            if row := next((row for since, row in reversed(self._versions[position]) if since <= now), None):
                yield row
