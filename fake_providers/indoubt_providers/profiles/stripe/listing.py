"""The routes that every kind of object has. Unlike search, they are never behind."""

from collections.abc import Callable
from math import inf

from ...dialect import Call, Json, Route
from . import params
from .account import Account


def retrieve_route(kind: str) -> Route[Account]:
    return Route(f"GET /v1/{kind}s/{{id}}", lambda account, call: account.require(kind, call.id))


def update_route(kind: str, *fields: str) -> Route[Account]:
    def update(account: Account, call: Call) -> Json:
        row = account.require(kind, call.id)
        return account.update(call, row, **params.changes(call, row, *fields))

    return Route(f"POST /v1/{kind}s/{{id}}", update)


def list_route(kind: str, *filters: str) -> Route[Account]:
    return Route(f"GET /v1/{kind}s", lambda account, call: page_of(account, call, kind, *filters))


def page_of(
    account: Account, call: Call, kind: str, *filters: str, accept: Callable[[Json], bool] = bool, **fixed: str
) -> Json:
    older_than = cursor(account, call, kind, "starting_after")
    newer_than = cursor(account, call, kind, "ending_before")
    if older_than and newer_than:
        raise params.invalid("Give starting_after or ending_before, not both.")
    rows, has_more = account.tables[kind].page(
        page_size(call),
        where={name: value for name in filters if (value := params.text(call, name))} | fixed,
        accept=accept,
        between=_created_between(call),
        older_than=older_than,
        newer_than=newer_than,
    )
    return list_object(call.path, rows, has_more=has_more)


def _created_between(call: Call) -> tuple[str, float, float]:
    def bound(otherwise: float, *name: str) -> float:
        given = params.integer(call, "created", *name)
        return otherwise if given is None else given

    if not isinstance(call.params.get("created"), dict):
        return "created", bound(-inf), bound(inf)
    return "created", max(bound(-inf, "gt") + 1, bound(-inf, "gte")), min(bound(inf, "lt") - 1, bound(inf, "lte"))


def list_object(url: str, rows: list[Json], *, has_more: bool = False) -> Json:
    return {"object": "list", "url": url, "has_more": has_more, "data": rows}


def page_size(call: Call) -> int:
    limit = params.integer(call, "limit")
    return 10 if limit is None else max(1, min(limit, 100))


def cursor(account: Account, call: Call, kind: str, param: str) -> str | None:
    id = params.text(call, param)
    if id:
        account.require(kind, id, param)
    return id
