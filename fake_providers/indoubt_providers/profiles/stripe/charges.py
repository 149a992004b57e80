"""Direct charges."""

from ...dialect import Call, Json, Route
from . import cards, customers, money, params
from .account import Account, has_prefix
from .events import announce
from .listing import list_route, retrieve_route, update_route
from .search import search_route


def charge_or_fixture(account: Account, call: Call, id: str, param: str, amount: int, *, captured: bool) -> Json:
    """A request that acts on an unknown `ch_` id finds it in the state that it needs."""
    if account.get("charge", id) is None and has_prefix("charge", id):
        payment = {"amount": amount, "currency": money.FIXTURE_CURRENCY}
        return money.add_charge(account, call, payment, captured=captured, fixture_id=id)
    return account.require("charge", id, param)


def create(account: Account, call: Call) -> Json:
    payment = {
        "amount": params.amount(call),
        "currency": params.currency(call),
        **params.fields(call, *money.DETAILS),
        "customer": customers.named_customer(account, call),
        "payment_method": customers.named_card(account, call),
    }
    card, decline = money.card_for(account, call, payment)
    captured = params.flag(call, "capture", default=True)
    pending = money.is_left_pending(call, decline, captured=captured)
    paid_by = payment | {"payment_method": card}
    charge = money.add_charge(account, call, paid_by, captured=captured, decline=decline, pending=pending)
    announce(account, call, charge["status"], charge)
    if decline:
        raise cards.declined(decline, charge=charge["id"])

    def end(later: Call, succeeds: bool) -> None:
        if not money.end_pending(account, later, charge, succeeds):
            money.record(later, "charge", charge["id"], payment)

    if pending:
        call.endings.append(end)
    else:
        money.record(call, money.effect_kind(captured=captured), charge["id"], payment)
    return charge


def capture(account: Account, call: Call) -> Json:
    asked = params.amount(call, default=money.FIXTURE_AMOUNT)
    charge = charge_or_fixture(account, call, call.id, "id", asked, captured=False)
    if charge["captured"]:
        raise params.wrong_state(f"Charge {call.id} has already been captured.", "charge_already_captured")
    if charge["refunded"]:
        raise params.wrong_state(f"Charge {call.id} has already been refunded.", "charge_already_refunded")
    if not charge["paid"]:
        raise params.wrong_state(f"Charge {call.id} failed, so it cannot be captured.")
    money.capture(account, call, charge, params.amount(call, default=charge["amount"], at_most=charge["amount"]))
    return charge


def _effect_of_create(account: Account, call: Call) -> str:
    return money.effect_kind(captured=params.flag(call, "capture", default=True))


ROUTES = [
    Route("POST /v1/charges", create, _effect_of_create),
    Route("POST /v1/charges/{id}/capture", capture, "charge"),
    retrieve_route("charge"),
    update_route("charge", "description", "receipt_email"),
    list_route("charge", "customer", "payment_intent", "transfer_group"),
    search_route("charge"),
]
