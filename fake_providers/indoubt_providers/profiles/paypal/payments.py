"""Authorizations, captures and refunds."""

from functools import partial

from ...dialect import Call, Json, Route
from ...errors import Refusal
from .._payments.fields import at, text
from .._payments.money import FIXTURE_AMOUNT, Funds, Money
from .._payments.stamps import timestamp
from .account import (
    API,
    NOT_FOUND,
    Account,
    Payment,
    amount_of,
    given,
    in_decimals,
    notify,
    refuse_if_asked,
    unprocessable,
)

VOID = "POST /v2/payments/authorizations/{id}/void"

# Why nothing more can be taken from an authorization, and why it cannot be voided.
_CLOSED = {
    "CAPTURED": ("AUTHORIZATION_ALREADY_CAPTURED", "PREVIOUSLY_CAPTURED"),
    "VOIDED": ("AUTHORIZATION_VOIDED", "PREVIOUSLY_VOIDED"),
    "DENIED": ("AUTHORIZATION_DENIED", "CANNOT_BE_VOIDED"),
}


def _get(kind: str, account: Account, call: Call) -> Json:
    if (kind, call.id) not in account.payments:
        raise Refusal(NOT_FOUND, f"There is no {kind} with the id {call.id}.")
    return account.payments[kind, call.id].row


def capture(account: Account, call: Call) -> Json:
    asked = _asked(call)
    held = _open_authorization(account, call, asked, voiding=False)
    money = in_decimals(asked or held.funds.amount)
    if not held.funds.can_capture(money):
        same = money.currency == held.funds.amount.currency
        issue = "MAX_CAPTURE_AMOUNT_EXCEEDED" if same else "AUTH_CAPTURE_CURRENCY_MISMATCH"
        raise unprocessable(issue, f"{money} is not within what is left of this authorization.")
    account.claim_invoices("capture", [text(call.params, "invoice_id")])

    final = text(call.params, "final_capture").lower() == "true"
    related = {**(at(held.row, "supplementary_data.related_ids") or {}), "authorization_id": call.id}
    fields: Json = {**given(held.row, "invoice_id", "custom_id"), **given(call.params, "invoice_id")}
    fields |= {"final_capture": final, "supplementary_data": {"related_ids": related}}
    funds = Funds(money, held.funds.chosen, captured=money.minor)
    row = account.add_payment(call, "capture", "COMPLETED", funds, held.siblings, fields).row
    held.funds.capture(call, row["id"], money, final=final)
    _set_status(call, held, "PARTIALLY_CAPTURED" if held.funds.capturable else "CAPTURED")
    notify(call, "PAYMENT.CAPTURE.COMPLETED", "capture", row)
    return row


def void(account: Account, call: Call) -> Json:
    held = _open_authorization(account, call, _asked(call), voiding=True)
    held.funds.release(call)
    _set_status(call, held, "VOIDED")
    notify(call, "PAYMENT.AUTHORIZATION.VOIDED", "authorization", held.row)
    return held.row


def refund(account: Account, call: Call) -> Json:
    asked = _asked(call)
    paid = _known_or_fixture(account, call, "capture", "COMPLETED", Funds.paid_fixture(call.id, asked))
    money = in_decimals(asked or paid.funds.refundable)
    if paid.row["status"] == "REFUNDED":
        raise unprocessable("CAPTURE_FULLY_REFUNDED", "This capture has been refunded in full.")
    if money.currency != paid.funds.amount.currency:
        raise unprocessable("REFUND_CAPTURE_CURRENCY_MISMATCH", "A refund must be in the currency of its capture.")
    if not paid.funds.can_refund(money):
        raise unprocessable("REFUND_AMOUNT_EXCEEDED", f"This capture has {paid.funds.refundable} to refund.")
    account.claim_invoices("refund", [text(call.params, "invoice_id")])

    chosen = given(call.params, "invoice_id", "custom_id", "note_to_payer")
    fields = given(paid.row, "invoice_id", "custom_id") | chosen
    row = account.add_payment(call, "refund", "COMPLETED", Funds(money, {}), paid.siblings, fields).row
    row["links"].append({"href": f"{API}/v2/payments/captures/{call.id}", "rel": "up", "method": "GET"})
    paid.funds.refund(call, row["id"], money, chosen)
    _set_status(call, paid, "PARTIALLY_REFUNDED" if paid.funds.refundable.minor else "REFUNDED")
    notify(call, "PAYMENT.CAPTURE.REFUNDED", "refund", row)
    return row


def _asked(call: Call) -> Money | None:
    refuse_if_asked(call)
    return amount_of(call.params) if at(call.params, "amount") else None


def _known_or_fixture(account: Account, call: Call, kind: str, status: str, fixture: Funds) -> Payment:
    if (kind, call.id) not in account.payments and call.id in account.rows:
        raise Refusal(NOT_FOUND, f"{call.id} is the id of something other than a payment {kind}.")
    return account.payments.get((kind, call.id)) or account.add_payment(call, kind, status, fixture, {}, {}, call.id)


def _open_authorization(account: Account, call: Call, asked: Money | None, *, voiding: bool) -> Payment:
    fixture = Funds.held_fixture(call.id, asked or FIXTURE_AMOUNT)
    held = _known_or_fixture(account, call, "authorization", "CREATED", fixture)
    if issues := _CLOSED.get(held.row["status"]):
        raise unprocessable(issues[voiding], f"This authorization is {held.row['status']}.")
    return held


def _set_status(call: Call, payment: Payment, status: str) -> None:
    payment.row.update(status=status, update_time=timestamp(call.now))


ROUTES: list[Route[Account]] = [
    *(
        Route(f"GET /v2/payments/{kind}s/{{id}}", partial(_get, kind))
        for kind in ("authorization", "capture", "refund")
    ),
    Route("POST /v2/payments/authorizations/{id}/capture", capture, "charge", status=201),
    Route(VOID, void),
    Route("POST /v2/payments/captures/{id}/refund", refund, "refund", status=201),
]
