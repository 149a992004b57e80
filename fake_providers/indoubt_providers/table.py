"""Objects of one kind, paged newest first at a cost that does not grow with their number."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from .dialect import Json

_EVERYTHING = ("", "")


class Table:
    def __init__(self, *indexed: str) -> None:
        self._indexed = indexed
        self._rows: list[Json] = []
        self._position: dict[str, int] = {}
        self._listings: dict[tuple[str, str], list[int]] = {}  # (field, value) to ascending positions

    def get(self, id: str) -> Json | None:
        position = self._position.get(id)
        return None if position is None else self._rows[position]

    def add(self, row: Json) -> Json:
        self._position[row["id"]] = len(self._rows)
        self._rows.append(row)
        self._enter(row, self._listings_of(row))
        return row

    def update(self, row: Json, changes: Mapping[str, Any]) -> None:
        before = self._listings_of(row)
        row.update(changes)
        after = self._listings_of(row)
        self._leave(row, before - after)
        self._enter(row, after - before)

    def unlist(self, row: Json) -> None:
        """Take a row out of every page. It can still be fetched, and used as a cursor."""
        self._leave(row, self._listings_of(row))

    def page(
        self,
        limit: int,
        *,
        where: Mapping[str, str] | None = None,
        accept: Callable[[Json], bool] = lambda row: True,
        older_than: str | None = None,
        newer_than: str | None = None,
        between: tuple[str, float, float] | None = None,
    ) -> tuple[list[Json], bool]:
        """Rows next to a cursor (the id of a row), and whether more lie beyond them.

        `between` holds a field that never falls from one row to the next, such as a time, and its least and most.
        """
        wanted = (where or {}).items()
        usable = [_EVERYTHING, *(pair for pair in wanted if pair[0] in self._indexed)]
        positions = min((self._listings.get(listing, []) for listing in usable), key=len)
        start, end = 0, len(positions)
        if between:
            field, least, most = between
            start = bisect_left(positions, least, key=lambda position: self._rows[position][field])
            end = bisect_right(positions, most, key=lambda position: self._rows[position][field])
        if newer_than:
            span = range(max(start, bisect_right(positions, self._position[newer_than])), end)
        else:
            if older_than:
                end = min(end, bisect_left(positions, self._position[older_than]))
            span = range(end - 1, start - 1, -1)
        candidates = (self._rows[positions[index]] for index in span)
        matches = (row for row in candidates if all(row.get(name) == value for name, value in wanted) and accept(row))
        found = list(islice(matches, limit + 1))
        rows = found[:limit]
        return rows[::-1] if newer_than else rows, len(found) > limit

    def every(self, **where: str) -> list[Json]:
        """Oldest first."""
        return self.page(len(self._rows), where=where)[0][::-1]

    def _listings_of(self, row: Json) -> set[tuple[str, str]]:
        return {_EVERYTHING} | {(name, row[name]) for name in self._indexed if row.get(name)}

    def _enter(self, row: Json, listings: set[tuple[str, str]]) -> None:
        for listing in listings:
            insort(self._listings.setdefault(listing, []), self._position[row["id"]])

    def _leave(self, row: Json, listings: set[tuple[str, str]]) -> None:
        for listing in listings:
            positions = self._listings[listing]
            del positions[bisect_left(positions, self._position[row["id"]])]
