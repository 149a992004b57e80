"""Transaction search, which lags."""

from ...dialect import Call, Json, Route
from .._payments.fields import text
from .._payments.stamps import timestamp, within
from .account import CHECKS, Account

MAX_PAGE = 500

_FILTERS = {
    "transaction_id": "transaction_id",
    "transaction_type": "transaction_event_code",
    "transaction_status": "transaction_status",
    "transaction_currency": "transaction_amount.currency_code",
}


def search(account: Account, call: Call) -> Json:
    period = CHECKS.period(call.params, "start_date", "end_date")
    size = min(CHECKS.number(call.params, "page_size", default=100), MAX_PAGE)
    page = CHECKS.number(call.params, "page", default=1)
    wanted = [(path, text(call.params, name)) for name, path in _FILTERS.items()]
    rows = [
        row
        for row in account.transactions.visible(call.now)
        if within(row["transaction_initiation_date"], period)
        and all(value in ("", text(row, path)) for path, value in wanted)
    ]
    call.found_nothing = not rows
    lag = call.searchable_at - call.now
    return {
        "transaction_details": [{"transaction_info": row} for row in rows[(page - 1) * size : page * size]],
        # A careful caller trusts an empty result only up to this time.
        "last_refreshed_datetime": timestamp(call.now - lag),
        "page": page,
        "total_items": len(rows),
        "total_pages": -(-len(rows) // size),
        "links": [],
    }


ROUTES: list[Route[Account]] = [Route("GET /v1/reporting/transactions", search)]
