"""Refunds. Partial ones add up, so a repeat under a new key pays out again."""

from ...dialect import Call, Json, Route
from . import money, params
from .account import Account
from .charges import charge_or_fixture
from .events import announce
from .intents import intent_or_fixture, require_status
from .listing import list_route, page_of, retrieve_route, update_route


def create(account: Account, call: Call) -> Json:
    fields = params.fields(call, "reason")
    named = {
        "charge": call.path_values.get("id") or params.text(call, "charge"),
        "payment_intent": params.text(call, "payment_intent"),
    }
    asked = params.amount(call, default=0)
    # A fixture's own amount is unknown. Too small a guess would refuse a duplicate that Stripe pays out.
    charge = _charge_named(account, call, named, params.MAX_AMOUNT if asked else money.FIXTURE_AMOUNT)
    left = (charge["amount_captured"] or charge["amount"]) - charge["amount_refunded"]
    if not charge["paid"]:
        raise params.wrong_state(f"Charge {charge['id']} is not paid, so there is nothing to refund.")
    if charge["refunded"]:
        raise params.wrong_state(f"Charge {charge['id']} has already been refunded.", "charge_already_refunded")
    if asked > left:
        message = f"The refund of {asked} is more than the {left} that is left on the charge."
        raise params.wrong_state(message, "amount_too_large", param="amount")

    fields |= {"amount": asked or left, "currency": charge["currency"]}
    parents = {"charge": charge["id"], "payment_intent": charge["payment_intent"]}
    state = {"status": "succeeded", "balance_transaction": None, "failure_reason": None}
    refund = account.create(call, "refund", fields | parents | state)
    announce(account, call, "created", refund)
    if charge["captured"]:
        refunded = charge["amount_refunded"] + refund["amount"]
        account.update(call, charge, amount_refunded=refunded, refunded=refund["amount"] == left)
        announce(account, call, "refunded", charge)
        money.record(call, "refund", refund["id"], fields | named)
    else:
        money.release(account, call, charge)
    return refund


def _charge_named(account: Account, call: Call, named: Json, fixture_amount: int) -> Json:
    if named["charge"]:
        charge = charge_or_fixture(account, call, named["charge"], "charge", fixture_amount, captured=True)
        intent = account.get("payment_intent", charge["payment_intent"] or "")
    elif id := named["payment_intent"]:
        intent = intent_or_fixture(account, call, id, "payment_intent", fixture_amount, "succeeded")
        charge = account.get("charge", intent["latest_charge"] or "") or {}
    else:
        raise params.missing("payment_intent or charge")
    if intent:
        require_status(intent, "refund", "succeeded")
    return charge


def list_for_charge(account: Account, call: Call) -> Json:
    return page_of(account, call, "refund", charge=call.id)


ROUTES = [
    Route("POST /v1/refunds", create, "refund"),
    Route("POST /v1/charges/{id}/refunds", create, "refund"),
    Route("GET /v1/charges/{id}/refunds", list_for_charge),
    retrieve_route("refund"),
    update_route("refund"),
    list_route("refund", "charge", "payment_intent"),
]
