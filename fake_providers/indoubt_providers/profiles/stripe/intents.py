"""Payment intents."""

from ...dialect import Call, Json, Route
from . import cards, customers, money, params
from .account import Account, has_prefix
from .events import announce
from .listing import list_route, retrieve_route
from .search import search_route

UNPAID = ("requires_payment_method", "requires_confirmation", "requires_action")
_SETTINGS = (*money.DETAILS, "setup_future_usage")
_EVENT_BY_STATUS = {
    "succeeded": "succeeded",
    "processing": "processing",
    "requires_capture": "amount_capturable_updated",
    "requires_payment_method": "payment_failed",
}
_UNSET = (
    *_SETTINGS,
    *("customer", "payment_method", "latest_charge", "last_payment_error", "next_action"),
    *("canceled_at", "cancellation_reason", "automatic_payment_methods", "shipping"),
)


def add_intent(account: Account, call: Call, fields: Json, fixture_id: str | None = None) -> Json:
    blank = {
        **dict.fromkeys(_UNSET),
        "status": "requires_confirmation" if fields.get("payment_method") else "requires_payment_method",
        "amount_capturable": 0,
        "amount_received": 0,
        "capture_method": "automatic",
        "confirmation_method": "automatic",
        "payment_method_types": ["card"],
    }
    intent = account.create(call, "payment_intent", blank | fields, fixture_id=fixture_id)
    return intent if fixture_id else announce(account, call, "created", intent)


def intent_or_fixture(account: Account, call: Call, id: str, param: str, amount: int, status: str) -> Json:
    """A request that acts on an unknown `pi_` id finds it with the status that it needs."""
    if account.get("payment_intent", id) or not has_prefix("payment_intent", id):
        return account.require("payment_intent", id, param)
    fields = {"amount": amount, "currency": money.FIXTURE_CURRENCY}
    if status == "requires_capture":
        fields["capture_method"] = "manual"
    intent = add_intent(account, call, fields, fixture_id=id)
    if status not in UNPAID:
        _charge(account, call, intent, customers.default_card(account, call, None), decline=None)
    return intent


def pay(account: Account, call: Call, intent: Json, *, off_session: bool, also: Json | None = None) -> None:
    """Confirm an intent, or raise its decline. `also` holds more of what the caller chose."""
    values = money.chosen(intent) | (also or {})
    card, decline = money.card_for(account, call, intent)
    if decline == cards.NEEDS_AUTHENTICATION and not off_session:
        action = {"type": "use_stripe_sdk", "use_stripe_sdk": {}}
        account.update(call, intent, status="requires_action", next_action=action, payment_method=card)
        announce(account, call, "requires_action", intent)
        return
    pending = money.is_left_pending(call, decline, captured=intent["capture_method"] != "manual")
    charge = _charge(account, call, intent, card, decline, pending=pending)
    announce(account, call, charge["status"], charge)
    announce(account, call, _EVENT_BY_STATUS[intent["status"]], intent)
    if decline:
        raise cards.declined(decline, charge=charge["id"], payment_intent=intent)
    if intent["setup_future_usage"] and intent["customer"]:
        customers.keep_card(account, call, card, intent["customer"])

    def end(later: Call, succeeds: bool) -> None:
        _follow(account, later, intent, charge, money.end_pending(account, later, charge, succeeds))
        announce(account, later, _EVENT_BY_STATUS[intent["status"]], intent)
        if succeeds:
            money.record(later, "charge", intent["id"], values)

    if pending:
        call.endings.append(end)
    else:
        money.record(call, money.effect_kind(captured=charge["captured"]), intent["id"], values)


def _charge(
    account: Account, call: Call, intent: Json, card: str, decline: str | None, *, pending: bool = False
) -> Json:
    captured = intent["capture_method"] != "manual"
    payment = intent | {"payment_method": card}
    charge = money.add_charge(
        account, call, payment, captured=captured, intent_id=intent["id"], decline=decline, pending=pending
    )
    _follow(account, call, intent, charge, decline)
    return charge


def _follow(account: Account, call: Call, intent: Json, charge: Json, decline: str | None) -> None:
    """Bring an intent into line with its latest charge."""
    result: Json = {"payment_method": charge["payment_method"], "last_payment_error": None}
    if decline:
        # The card stays on the intent, so confirming again is declined again and not paid by the default one.
        error = cards.card_error(decline) | {"charge": charge["id"]}
        result |= {"status": "requires_payment_method", "last_payment_error": error}
    elif charge["status"] == "pending":
        result |= {"status": "processing"}
    elif charge["captured"]:
        result |= {"status": "succeeded", "amount_received": intent["amount"]}
    else:
        result |= {"status": "requires_capture", "amount_capturable": intent["amount"]}
    account.update(call, intent, latest_charge=charge["id"], next_action=None, **result)


def require_status(intent: Json, verb: str, *allowed: str) -> None:
    """For payment and setup intents alike."""
    if intent["status"] not in allowed:
        kind = intent["object"]
        message = f"You cannot {verb} this {kind} because it has a status of {intent['status']}."
        raise params.wrong_state(message, f"{kind}_unexpected_state", **{kind: intent})


def _terms(account: Account, call: Call) -> Json:
    """How the intent is to be paid, as far as this request says."""
    terms = {
        "capture_method": params.text(call, "capture_method"),
        "confirmation_method": params.text(call, "confirmation_method"),
        "payment_method_types": params.texts(call, "payment_method_types")
        or params.texts(call, "allowed_payment_method_types"),
        "customer": customers.named_customer(account, call),
        "payment_method": customers.named_card(account, call),
    }
    return {name: value for name, value in terms.items() if value}


def create(account: Account, call: Call) -> Json:
    fields = {
        "amount": params.amount(call),
        "currency": params.currency(call),
        **params.fields(call, *_SETTINGS),
    }
    if enabled := params.text(call, "automatic_payment_methods", "enabled"):
        fields["automatic_payment_methods"] = {"enabled": enabled.lower() == "true"}
    intent = add_intent(account, call, fields | _terms(account, call))
    if params.flag(call, "confirm"):
        pay(account, call, intent, off_session=params.flag(call, "off_session"))
    return intent


def update(account: Account, call: Call) -> Json:
    intent = _in_path(account, call, "requires_confirmation")
    if call.params.keys() & {"amount", "currency", "payment_method", "capture_method"}:
        require_status(intent, "change the terms of", *UNPAID)
    changes = {
        "amount": params.amount(call, default=intent["amount"]),
        "currency": params.currency(call, default=intent["currency"]),
        **params.changes(call, intent, *_SETTINGS),
        **_terms(account, call),
    }
    if "payment_method" in changes and intent["status"] in UNPAID:
        changes["status"] = "requires_confirmation"
    return account.update(call, intent, **changes)


def confirm(account: Account, call: Call) -> Json:
    intent = _in_path(account, call, "requires_confirmation")
    require_status(intent, "confirm", *UNPAID)
    account.update(call, intent, **params.changes(call, intent, *_SETTINGS), **_terms(account, call))
    pay(account, call, intent, off_session=params.flag(call, "off_session"))
    return intent


def capture(account: Account, call: Call) -> Json:
    intent = _in_path(account, call, "requires_capture")
    require_status(intent, "capture", "requires_capture")
    amount = params.amount(call, "amount_to_capture", default=intent["amount"], at_most=intent["amount"])
    account.update(call, intent, **params.changes(call, intent, *money.DETAILS))
    money.capture(account, call, account.require("charge", intent["latest_charge"]), amount)
    return intent


def cancel(account: Account, call: Call) -> Json:
    reason = params.text(call, "cancellation_reason")
    intent = _in_path(account, call, "requires_confirmation")
    require_status(intent, "cancel", *UNPAID, "requires_capture")
    if intent["status"] == "requires_capture":
        money.release(account, call, account.require("charge", intent["latest_charge"]))
    ended = {"canceled_at": int(call.now), "cancellation_reason": reason, "amount_capturable": 0}
    account.update(call, intent, status="canceled", next_action=None, **ended)
    return announce(account, call, "canceled", intent)


def _in_path(account: Account, call: Call, fixture_status: str) -> Json:
    amount = params.amount(call, "amount_to_capture", default=money.FIXTURE_AMOUNT)
    return intent_or_fixture(account, call, call.id, "id", amount, fixture_status)


def _effect_of_create(account: Account, call: Call) -> str | None:
    if not params.flag(call, "confirm"):
        return None
    return money.effect_kind(captured=call.params.get("capture_method") != "manual")


def _effect_of_confirm(account: Account, call: Call) -> str:
    intent = account.get("payment_intent", call.id) or {}
    method = call.params.get("capture_method") or intent.get("capture_method")
    return money.effect_kind(captured=method != "manual")


ROUTES = [
    Route("POST /v1/payment_intents", create, _effect_of_create),
    Route("POST /v1/payment_intents/{id}", update),
    Route("POST /v1/payment_intents/{id}/confirm", confirm, _effect_of_confirm),
    Route("POST /v1/payment_intents/{id}/capture", capture, "charge"),
    Route("POST /v1/payment_intents/{id}/cancel", cancel),
    retrieve_route("payment_intent"),
    list_route("payment_intent", "customer"),
    search_route("payment_intent"),
]
