"""Orders. The buyer approves each one the moment it has been created."""

from typing import Any

from ...dialect import Call, Json, Route
from ...errors import ErrorKind, Refusal
from ...wire import Course
from .._payments.fields import at, picked, text
from .._payments.money import FIXTURE_AMOUNT, Funds
from .._payments.stamps import timestamp
from .account import API, CHECKS, NOT_FOUND, Account, amount_of, given, notify, refuse_if_asked, shown, unprocessable

MAX_UNITS = 10

_CHOSEN = ("reference_id", "invoice_id", "custom_id", "description")
_PAYER = {
    "payer_id": "INDOUBTBUYER1",
    "email_address": "buyer@example.com",
    "name": {"given_name": "Test", "surname": "Buyer"},
}
_EFFECTS = {"CAPTURE": "charge", "AUTHORIZE": "authorization"}


def _needs_no_buyer(params: Any) -> bool:
    paths = ("card", "token", "paypal.vault_id", "paypal.billing_agreement_id", "venmo.vault_id")
    return any(at(params, f"payment_source.{path}") for path in paths)


def _creation_effect(account: Account, call: Call) -> str | None:
    return _EFFECTS.get(text(call.params, "intent")) if _needs_no_buyer(call.params) else None


def create(account: Account, call: Call) -> Json:
    intent = CHECKS.matching(call.params, "intent", "|".join(_EFFECTS), "CAPTURE or AUTHORIZE")
    units = call.params.get("purchase_units")
    if not isinstance(units, list) or not 1 <= len(units) <= MAX_UNITS:
        raise CHECKS.refusal("purchase_units", f"an array of 1 to {MAX_UNITS} units")
    for unit in units:
        amount_of(unit)
    refuse_if_asked(call)
    if _needs_no_buyer(call.params):
        if call.key is None:
            error = ErrorKind(400, "INVALID_REQUEST", "PAYPAL_REQUEST_ID_REQUIRED")
            raise Refusal(error, "An order that is paid as it is created needs a PayPal-Request-Id header.")
        _claim_invoices(account, call, units)
        return _pay(account, call, _add(account, call, intent, units))

    order = _add(account, call, intent, units)
    notify(call, "CHECKOUT.ORDER.APPROVED", "checkout-order", order)
    status, rel = (
        ("PAYER_ACTION_REQUIRED", "payer-action") if call.params.get("payment_source") else ("CREATED", "approve")
    )
    # A replay keeps the link, since a caller that lost the first reply still has to send its buyer there.
    page = f"https://www.sandbox.paypal.com/checkoutnow?token={order['id']}"
    order["links"].append({"href": page, "rel": rel, "method": "GET"})
    return {name: value for name, value in order.items() if name != "payer"} | {"status": status}


def get(account: Account, call: Call) -> Json:
    if call.id not in account.orders:
        raise Refusal(NOT_FOUND, f"There is no order with the id {call.id}.")
    return account.orders[call.id]


def capture(account: Account, call: Call) -> Json:
    return _complete(account, call, "CAPTURE", "ORDER_ALREADY_CAPTURED")


def authorize(account: Account, call: Call) -> Json:
    return _complete(account, call, "AUTHORIZE", "ORDER_ALREADY_AUTHORIZED")


def _complete(account: Account, call: Call, intent: str, already: str) -> Json:
    refuse_if_asked(call)
    if call.id in account.rows:
        get(account, call)  # refuses the id of a capture or a refund
    # An unknown order was made in the browser, or is from the caller's own test data.
    fixture = [{"reference_id": call.id, "amount": shown(FIXTURE_AMOUNT)}]
    order = account.orders.get(call.id) or _add(account, call, intent, fixture, call.id)
    if order["intent"] != intent:
        raise unprocessable("ACTION_DOES_NOT_MATCH_INTENT", f"The intent of this order is {order['intent']}.")
    if order["status"] == "COMPLETED":
        raise unprocessable(already, "This order is complete already.")
    _claim_invoices(account, call, order["purchase_units"])
    return _pay(account, call, order)


def _add(account: Account, call: Call, intent: str, units: list[Json], fixture_id: str | None = None) -> Json:
    order = account.new_row(call, "checkout/orders", "APPROVED", fixture_id)
    action = intent.lower()
    order["links"].append({"href": f"{API}/v2/checkout/orders/{order['id']}/{action}", "rel": action, "method": "POST"})
    kept = ({name: value for name, value in unit.items() if name != "payments"} for unit in units)
    units = [{"reference_id": "default", **unit} for unit in kept]
    order |= {"intent": intent, "purchase_units": units, "payer": _PAYER}
    account.orders[order["id"]] = order
    return order


def _is_declined(call: Call) -> bool:
    return call.course is Course.DECLINED or text(call.params, "payment_source.card.name").startswith("CCREJECT-")


def _claim_invoices(account: Account, call: Call, units: list[Json]) -> None:
    account.claim_invoices("order", [text(unit, "invoice_id") for unit in units], use=not _is_declined(call))


def _pay(account: Account, call: Call, order: Json) -> Json:
    """A declined card completes the order all the same: only the status of its payment tells."""
    effect, declined = _EFFECTS[order["intent"]], _is_declined(call)
    if effect == "charge":
        kind, status = (
            "capture",
            "DECLINED" if declined else "PENDING" if call.course is Course.PENDING else "COMPLETED",
        )
    else:
        kind, status = "authorization", "DENIED" if declined else "CREATED"
    for unit in order["purchase_units"]:
        funds = Funds(amount_of(unit), picked(unit, *_CHOSEN))
        fields: Json = {**given(unit, "invoice_id", "custom_id")}
        fields["supplementary_data"] = {"related_ids": {"order_id": order["id"]}}
        if kind == "capture":
            fields["final_capture"] = True
        payment = account.add_payment(call, kind, status, funds, unit.setdefault("payments", {}), fields)
        if status == "PENDING":
            account.keep_pending(call, payment)
        elif not declined:
            funds.pay(call, effect, payment.row["id"])
        if status != "DENIED":
            notify(call, f"PAYMENT.{kind.upper()}.{status}", kind, payment.row)
    order |= {"status": "COMPLETED", "update_time": timestamp(call.now)}
    return order


ROUTES: list[Route[Account]] = [
    Route("POST /v2/checkout/orders", create, _creation_effect, status=201),
    Route("GET /v2/checkout/orders/{id}", get),
    Route("POST /v2/checkout/orders/{id}/capture", capture, "charge", status=201),
    Route("POST /v2/checkout/orders/{id}/authorize", authorize, "authorization", status=201),
]
