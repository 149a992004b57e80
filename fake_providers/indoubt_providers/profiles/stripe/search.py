"""Search, and its query language. It matches objects as they were `lag` ago and returns them as they are."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from ...dialect import Call, Json, Route
from ...errors import Refusal
from . import params
from .account import Account
from .listing import cursor, list_object, page_size

MAX_CLAUSES = 10

_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_CLAUSE = re.compile(
    rf"""
    (?P<negated>-)? (?P<field>[a-z_][a-z0-9_.]*) (?:\[(?P<key>{_QUOTED})\])?
    \s* (?P<operator>>=|<=|[:~<>=]) \s*
    (?P<value>{_QUOTED}|null|true|false|-?[0-9]{{1,18}})
    (?: \s+ (?:(?P<joiner>AND|OR)\s+)? | \Z )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@dataclass(frozen=True, slots=True)
class _Clause:
    path: tuple[str, ...]
    operator: str
    value: str | None  # in lower case; None is `null`
    negated: bool

    def matches(self, row: Json) -> bool:
        found: object = row
        for name in self.path:
            found = found.get(name) if isinstance(found, dict) else None
        return self._holds_for(found) != self.negated

    def _holds_for(self, found: object) -> bool:
        if found is None or self.value is None:
            return found is None and self.value is None
        if self.operator in _ORDERINGS:
            return isinstance(found, int) and bool(_ORDERINGS[self.operator](found, int(self.value)))
        text = str(found).lower()
        return self.value in text if self.operator == "~" else self.value == text


def parse_query(query: str) -> Callable[[Json], bool]:
    query = query.strip()
    clauses: list[_Clause] = []
    joiners = set()
    position = 0
    while position < len(query) or not clauses:
        match = _CLAUSE.match(query, position)
        if match is None:
            raise _bad_query(f"expected a clause such as metadata['order']:'42' at {query[position:][:40]!r}")
        clauses.append(_clause(match))
        if len(clauses) > MAX_CLAUSES:
            raise _bad_query(f"it has more than {MAX_CLAUSES} clauses")
        position = match.end()
        if position < len(query):
            joiners.add((match["joiner"] or "AND").upper())
    if len(joiners) > 1:
        raise _bad_query("AND and OR cannot be mixed")
    combine = any if "OR" in joiners else all
    return lambda row: combine(clause.matches(row) for clause in clauses)


def _clause(match: re.Match[str]) -> _Clause:
    path = (*match["field"].lower().split("."), *([_unquote(match["key"])] if match["key"] else []))
    value = None if match["value"].lower() == "null" else _unquote(match["value"]).lower()
    if match["operator"] in _ORDERINGS and not re.fullmatch(r"-?[0-9]{1,18}", value or ""):
        raise _bad_query(f"{match['operator']} compares numbers")
    return _Clause(path, match["operator"], value, bool(match["negated"]))


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] in "'\"" else token


def _bad_query(why: str) -> Refusal:
    return params.invalid(f"Invalid search query: {why}.", "query")


def search_route(kind: str) -> Route[Account]:
    def search(account: Account, call: Call) -> Json:
        query = params.text(call, "query")
        if query is None:
            raise params.missing("query")
        matches = parse_query(query)

        def accept(row: Json) -> bool:
            seen = account.as_search_sees(row, call.now)
            return seen is not None and matches(seen)

        after = cursor(account, call, kind, "page")
        rows, has_more = account.tables[kind].page(page_size(call), accept=accept, older_than=after)
        paging = {"object": "search_result", "next_page": rows[-1]["id"] if has_more else None}
        return list_object(call.path, rows, has_more=has_more) | paging

    return Route(f"GET /v1/{kind}s/search", search)
