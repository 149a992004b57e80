"""Setup intents: saving a card without charging it, which is no effect."""

from ...dialect import Call, Json, Route
from . import cards, customers, money, params
from .account import Account
from .intents import require_status
from .listing import list_route, retrieve_route, update_route

_OPEN = ("requires_payment_method", "requires_confirmation")


def create(account: Account, call: Call) -> Json:
    fields = {
        **params.fields(call, "description"),
        **dict.fromkeys(("last_setup_error", "next_action", "cancellation_reason")),
        "usage": params.text(call, "usage") or "off_session",
        "payment_method_types": params.texts(call, "payment_method_types") or ["card"],
        "customer": customers.named_customer(account, call),
        "payment_method": customers.named_card(account, call),
    }
    fields["status"] = "requires_confirmation" if fields["payment_method"] else "requires_payment_method"
    setup = account.create(call, "setup_intent", fields)
    return _save(account, call, setup) if params.flag(call, "confirm") else setup


def confirm(account: Account, call: Call) -> Json:
    setup = account.require("setup_intent", call.id)
    require_status(setup, "confirm", *_OPEN)
    account.update(call, setup, payment_method=customers.named_card(account, call) or setup["payment_method"])
    return _save(account, call, setup)


def cancel(account: Account, call: Call) -> Json:
    setup = account.require("setup_intent", call.id)
    require_status(setup, "cancel", *_OPEN)
    reason = params.text(call, "cancellation_reason")
    return account.update(call, setup, status="canceled", cancellation_reason=reason)


def _save(account: Account, call: Call, setup: Json) -> Json:
    card, decline = money.card_for(account, call, setup)
    if decline and not cards.declines_only_charges(account.require("payment_method", card)):
        account.update(call, setup, status="requires_payment_method", last_setup_error=cards.card_error(decline))
        raise cards.declined(decline, setup_intent=setup)
    if setup["customer"]:
        card = customers.save_card(account, call, card, setup["customer"])["id"]
    return account.update(call, setup, status="succeeded", payment_method=card, last_setup_error=None)


ROUTES = [
    Route("POST /v1/setup_intents", create),
    Route("POST /v1/setup_intents/{id}/confirm", confirm),
    Route("POST /v1/setup_intents/{id}/cancel", cancel),
    retrieve_route("setup_intent"),
    update_route("setup_intent", "description"),
    list_route("setup_intent", "customer", "payment_method"),
]
