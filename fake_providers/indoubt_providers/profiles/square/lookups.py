"""A fetch by id is up to date. A list lags."""

from functools import partial
from itertools import islice

from ...dialect import Call, Json, Route
from ...errors import ErrorKind, Refusal
from .._payments.fields import text
from .._payments.stamps import within
from .payments import CHECKS, INVALID_REQUEST, NOT_FOUND, Account

MAX_PAGE = 100

_FILTERS = {"location_id": "location_id", "total": "total_money.amount", "status": "status"}


def get_payment(account: Account, call: Call) -> Json:
    if call.id not in account.payments:
        raise Refusal(NOT_FOUND, f"There is no payment with the id {call.id}.")
    return {"payment": account.payments[call.id].row}


def get_refund(account: Account, call: Call) -> Json:
    if call.id not in account.refunds:
        raise Refusal(NOT_FOUND, f"There is no refund with the id {call.id}.")
    return {"refund": account.refunds[call.id]}


def _list(kind: str, account: Account, call: Call) -> Json:
    listing, cursor = account.listings[kind], text(call.params, "cursor")
    if cursor and cursor not in listing:
        raise Refusal(ErrorKind(400, INVALID_REQUEST, "INVALID_CURSOR"), "The cursor is not valid.", field="cursor")
    limit = min(CHECKS.number(call.params, "limit", default=MAX_PAGE), MAX_PAGE)
    created = CHECKS.period(call.params, "begin_time", "end_time")
    updated = CHECKS.period(call.params, "updated_at_begin_time", "updated_at_end_time")
    wanted = {path: value for name, path in _FILTERS.items() if (value := text(call.params, name))}
    matches = (
        row
        for row in listing.visible(call.now, newest_first=text(call.params, "sort_order") != "ASC", after=cursor)
        if within(row["created_at"], created)
        and within(row["updated_at"], updated)
        and all(text(row, path) == value for path, value in wanted.items())
    )
    rows = list(islice(matches, limit + 1))
    call.found_nothing = not rows
    page: Json = {f"{kind}s": rows[:limit]} if rows else {}  # Square leaves an empty list out
    return page | {"cursor": rows[limit - 1]["id"]} if len(rows) > limit else page


ROUTES: list[Route[Account]] = [
    Route("GET /v2/payments", partial(_list, "payment")),
    Route("GET /v2/payments/{id}", get_payment),
    Route("GET /v2/refunds", partial(_list, "refund")),
    Route("GET /v2/refunds/{id}", get_refund),
]
