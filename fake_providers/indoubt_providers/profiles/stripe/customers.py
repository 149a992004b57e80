"""Customers and their saved payment methods. Both exist on first use, as ids from fixtures must."""

from ...dialect import Call, Json, Route
from . import cards, params
from .account import Account, has_prefix, new_id
from .listing import list_route, page_of
from .search import search_route

_FIELDS = ("email", "name", "description", "phone")


def customer(account: Account, call: Call, id: str, param: str = "id") -> Json:
    found = account.get("customer", id)
    # A parameter can only mean a customer, whatever it looks like; a path may be a mistake.
    if found is None and (param != "id" or has_prefix("customer", id)):
        found = _add_customer(account, call, {}, fixture_id=id)
        # A customer in a team's fixtures is one that the service expects to be able to charge.
        card = _add_card(account, call, cards.DEFAULT_CARD, {"customer": id}, fixture_id=new_id("pm"))
        account.update(call, found, invoice_settings={"default_payment_method": card["id"]})
    if found is None or found.get("deleted"):
        raise params.no_such("customer", id, param)
    return found


def named_customer(account: Account, call: Call) -> str | None:
    id = params.text(call, "customer")
    if id:
        customer(account, call, id, "customer")
    return id


def required_customer(account: Account, call: Call) -> str:
    id = named_customer(account, call)
    if id is None:
        raise params.missing("customer")
    return id


def payment_method(account: Account, call: Call, id: str) -> Json:
    return account.get("payment_method", id) or _add_card(account, call, id, {}, fixture_id=id)


def named_card(account: Account, call: Call) -> str | None:
    """The id of the payment method that a request names, or describes in place."""
    for table in (("payment_method_data", "card"), ("card",), ("source",)):
        if isinstance(params.nested(call, *table), dict):
            card = params.text(call, *table, "token") or params.text(call, *table, "number")
            id: str = _add_card(account, call, card or cards.DEFAULT_CARD, {})["id"]
            return id
    name = params.text(call, "payment_method") or params.text(call, "source")
    if name:
        payment_method(account, call, name)
    return name


def default_card(account: Account, call: Call, customer_id: str | None) -> str:
    owner = account.get("customer", customer_id or "")
    saved = owner and (owner["invoice_settings"]["default_payment_method"] or owner["default_source"])
    id: str = payment_method(account, call, saved or cards.DEFAULT_CARD)["id"]
    return id


def save_card(account: Account, call: Call, id: str, customer_id: str | None) -> Json:
    if cards.is_test_name(id):
        return _add_card(account, call, id, {"customer": customer_id})
    card = payment_method(account, call, id)
    # A fixture is reused by every test, each time with a new customer.
    if card["customer"] not in (None, customer_id) and id not in account.fixtures:
        raise params.wrong_state("This payment method is already attached to another customer.")
    return account.update(call, card, customer=customer_id)


def keep_card(account: Account, call: Call, id: str, customer_id: str) -> None:
    """Save a card that has just paid. Never refuses: the money has moved."""
    if cards.is_test_name(id) or payment_method(account, call, id)["customer"] is None:
        save_card(account, call, id, customer_id)


def _add_customer(account: Account, call: Call, fields: Json, fixture_id: str | None = None) -> Json:
    blank = {
        **dict.fromkeys((*_FIELDS, "address", "currency", "default_source", "shipping")),
        "balance": 0,
        "delinquent": False,
        "invoice_settings": {"default_payment_method": None},
    }
    return account.create(call, "customer", blank | fields, fixture_id=fixture_id)


def _add_card(account: Account, call: Call, card: str, fields: Json, fixture_id: str | None = None) -> Json:
    """`card` is a test name or a card number."""
    number = cards.number_of(card)
    details = {
        "brand": "mastercard" if number.startswith("5") else "visa",
        "last4": number[-4:],
        "exp_month": 12,
        "exp_year": 2099,
        "funding": "credit",
        "country": "US",
    }
    billing = dict.fromkeys(("address", "email", "name", "phone"))
    blank = {"type": "card", "card": details, "customer": None, "billing_details": billing}
    row = account.create(call, "payment_method", blank | fields, fixture_id=fixture_id)
    if reason := cards.DECLINE_REASONS.get(number):
        account.declines[row["id"]] = reason
    return row


def _set_cards(account: Account, call: Call, owner: Json, default: str | None) -> Json:
    given = params.nested(call, "payment_method")
    if card := named_card(account, call):
        saved = save_card(account, call, card, owner["id"])["id"]
        if not given:
            account.update(call, owner, default_source=saved)
        elif default == given:
            default = saved
    if params.nested(call, "invoice_settings", "default_payment_method") is not None:
        account.update(call, owner, invoice_settings={"default_payment_method": default})
    return owner


def create(account: Account, call: Call) -> Json:
    default = params.text(call, "invoice_settings", "default_payment_method")
    return _set_cards(account, call, _add_customer(account, call, params.fields(call, *_FIELDS)), default)


def update(account: Account, call: Call) -> Json:
    default = params.text(call, "invoice_settings", "default_payment_method")
    owner = customer(account, call, call.id)
    account.update(call, owner, **params.changes(call, owner, *_FIELDS, "default_source"))
    return _set_cards(account, call, owner, default)


def retrieve(account: Account, call: Call) -> Json:
    found = account.get("customer", call.id) or customer(account, call, call.id)
    return _tombstone(call.id) if found.get("deleted") else found


def delete(account: Account, call: Call) -> Json:
    owner = account.update(call, customer(account, call, call.id), deleted=True)
    account.tables["customer"].unlist(owner)
    return _tombstone(call.id)


def _tombstone(id: str) -> Json:
    return {"id": id, "object": "customer", "deleted": True}


def create_card(account: Account, call: Call) -> Json:
    card = params.text(call, "card", "token") or params.text(call, "card", "number") or cards.DEFAULT_CARD
    return _add_card(account, call, card, {**params.fields(call), "type": params.text(call, "type") or "card"})


def retrieve_card(account: Account, call: Call) -> Json:
    if has_prefix("payment_method", call.id):
        return payment_method(account, call, call.id)
    return account.require("payment_method", call.id)


def attach_card(account: Account, call: Call) -> Json:
    owner = required_customer(account, call)
    return save_card(account, call, retrieve_card(account, call)["id"], owner)


def detach_card(account: Account, call: Call) -> Json:
    card = retrieve_card(account, call)
    if card["customer"] is None and call.id not in account.fixtures:
        raise params.wrong_state("This payment method is not attached to a customer, so it cannot be detached.")
    owner = account.get("customer", card["customer"] or "")
    if owner and not owner.get("deleted") and default_card(account, call, owner["id"]) == card["id"]:
        account.update(call, owner, invoice_settings={"default_payment_method": None}, default_source=None)
    return account.update(call, card, customer=None)


def list_cards(account: Account, call: Call) -> Json:
    named_customer(account, call)
    return page_of(account, call, "payment_method", "customer", "type")


def list_customer_cards(account: Account, call: Call) -> Json:
    return page_of(account, call, "payment_method", "type", customer=customer(account, call, call.id)["id"])


ROUTES = [
    Route("POST /v1/customers", create),
    Route("GET /v1/customers/{id}", retrieve),
    Route("POST /v1/customers/{id}", update),
    Route("DELETE /v1/customers/{id}", delete),
    list_route("customer", "email"),
    search_route("customer"),
    Route("GET /v1/customers/{id}/payment_methods", list_customer_cards),
    Route("POST /v1/payment_methods", create_card),
    Route("GET /v1/payment_methods", list_cards),
    Route("GET /v1/payment_methods/{id}", retrieve_card),
    Route("POST /v1/payment_methods/{id}/attach", attach_card),
    Route("POST /v1/payment_methods/{id}/detach", detach_card),
]
