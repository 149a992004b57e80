"""The objects of one PayPal account, and what orders and payments both do with them."""

import json
import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...wire import Notice
from .._payments.fields import Checks, text
from .._payments.lagging import Lagging
from .._payments.money import Funds, Money, decimals
from .._payments.stamps import issue, new_id, timestamp

API = "https://api-m.sandbox.paypal.com"
NOT_FOUND = ErrorKind(404, "RESOURCE_NOT_FOUND", "INVALID_RESOURCE_ID")
CHECKS = Checks(
    missing=ErrorKind(400, "INVALID_REQUEST", "MISSING_REQUIRED_PARAMETER"),
    invalid=ErrorKind(400, "INVALID_REQUEST", "INVALID_PARAMETER_VALUE"),
)

_ID_LENGTH = 17
_TRANSACTION_CODES = {"capture": "T0006", "refund": "T1107"}


@dataclass(slots=True)
class Payment:
    """An authorization, a capture or a refund."""

    row: Json
    funds: Funds
    siblings: Json  # the `payments` of its purchase unit


@dataclass(slots=True)
class Account:
    orders: dict[str, Json] = field(default_factory=dict)
    payments: dict[tuple[str, str], Payment] = field(default_factory=dict)  # by kind and id
    rows: dict[str, Json] = field(default_factory=dict)  # all that the fake made, by id
    invoices: set[tuple[str, str]] = field(default_factory=set)  # by the kind of call that used them
    transactions: Lagging = field(default_factory=Lagging)

    def new_row(self, call: Call, collection: str, status: str, fixture_id: str | None = None) -> Json:
        id, now = fixture_id or issue(call, _ID_LENGTH), timestamp(call.now)
        links = [{"href": f"{API}/v2/{collection}/{id}", "rel": "self", "method": "GET"}]
        row = self.rows[id] = {"id": id, "status": status, "create_time": now, "update_time": now, "links": links}
        return row

    def add_payment(
        self, call: Call, kind: str, status: str, funds: Funds, siblings: Json, fields: Json, id: str | None = None
    ) -> Payment:
        row = self.new_row(call, f"payments/{kind}s", status, id)
        row |= {"amount": shown(funds.amount), **fields}
        siblings.setdefault(f"{kind}s", []).append(row)
        payment = self.payments[kind, row["id"]] = Payment(row, funds, siblings)
        if id is None and status == "COMPLETED":
            self.transactions.publish(call, row["id"], _transaction(kind, row))
        return payment

    def keep_pending(self, call: Call, capture: Payment) -> None:
        row = capture.row
        row["status_details"] = {"reason": "ECHECK"}

        def publish(now: Call, status: str) -> None:
            self.transactions.publish(now, row["id"], _transaction("capture", row) | {"transaction_status": status})

        def end(later: Call, succeeds: bool) -> None:
            del row["status_details"]
            row.update(status="COMPLETED" if succeeds else "DECLINED", update_time=timestamp(later.now))
            if succeeds:
                capture.funds.pay(later, "charge", row["id"])
            publish(later, "S" if succeeds else "D")
            notify(later, f"PAYMENT.CAPTURE.{row['status']}", "capture", row)

        publish(call, "P")
        call.endings.append(end)

    def claim_invoices(self, kind: str, invoice_ids: list[str], *, use: bool = True) -> None:
        """The second guard: it outlasts any key."""
        claims = {(kind, invoice_id) for invoice_id in invoice_ids if invoice_id}
        if claims & self.invoices:
            raise unprocessable("DUPLICATE_INVOICE_ID", "This invoice_id has been used for an earlier transaction.")
        if use:
            self.invoices |= claims


def _transaction(kind: str, row: Json) -> Json:
    sign = "-" if kind == "refund" else ""
    return {
        "transaction_id": row["id"],
        "transaction_event_code": _TRANSACTION_CODES[kind],
        "transaction_initiation_date": row["create_time"],
        "transaction_updated_date": row["create_time"],
        "transaction_amount": row["amount"] | {"value": sign + row["amount"]["value"]},
        "transaction_status": "S",
        **given(row, "invoice_id"),
        **({"custom_field": row["custom_id"]} if "custom_id" in row else {}),
    }


def unprocessable(issue: str, description: str) -> Refusal:
    return Refusal(ErrorKind(422, "UNPROCESSABLE_ENTITY", issue), description, executed=True)


def refuse_if_asked(call: Call) -> None:
    """The sandbox's negative testing: a header names the error to answer with."""
    with suppress(ValueError, RecursionError):
        code = text(json.loads(call.request.headers.get("paypal-mock-response", "")), "mock_application_codes")
        if re.fullmatch(r"[A-Z_]+", code):
            raise unprocessable(code, "The PayPal-Mock-Response header asked for this error.")


def amount_of(params: Any) -> Money:
    currency = CHECKS.currency(params, "amount.currency_code")
    sent = CHECKS.matching(params, "amount.value", r"[0-9]{1,10}|[0-9]{0,10}\.[0-9]{1,16}", "a decimal number")
    minor = Decimal(sent).scaleb(decimals(currency))
    if minor % 1:
        raise unprocessable("DECIMAL_PRECISION", f"{currency} has {decimals(currency)} decimal places.")
    if not minor:
        raise unprocessable("CANNOT_BE_ZERO_OR_NEGATIVE", "An amount must be more than zero.")
    return Money(int(minor), currency, sent)


def in_decimals(money: Money) -> Money:
    """An amount that the caller did not spell, as PayPal would."""
    return Money(money.minor, money.currency, money.sent or money.decimal)


def shown(money: Money) -> Json:
    return {"currency_code": money.currency, "value": money.decimal}


def given(params: Any, *names: str) -> dict[str, str]:
    return {name: value for name in names if (value := text(params, name))}


def notify(call: Call, event: str, resource_type: str, resource: Json) -> None:
    if call.notices is not None:
        payload = {
            "id": f"WH-{new_id(_ID_LENGTH)}-{new_id(_ID_LENGTH)}",
            "event_version": "1.0",
            "resource_version": "2.0",
            "create_time": timestamp(call.now),
            "event_type": event,
            "resource_type": resource_type,
            "summary": event.replace(".", " ").capitalize(),
            "resource": deepcopy(resource),
        }
        call.notices.append(Notice(event, payload))
