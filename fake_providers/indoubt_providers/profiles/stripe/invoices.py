"""Invoices and their items. Only `/pay` collects one: nothing here advances by itself."""

from ...dialect import Call, Json, Route
from ...errors import Refusal
from . import customers, intents, money, params
from .account import Account, has_prefix
from .events import announce
from .listing import list_object, list_route, retrieve_route, update_route
from .search import search_route

_LINE_FIELDS = ("amount", "description", "metadata")


def create_item(account: Account, call: Call) -> Json:
    amount = params.integer(call, "amount")
    quantity = params.amount(call, "quantity", default=1)
    if amount is None:
        unit = next((name for name in ("unit_amount", "unit_amount_decimal") if name in call.params), "amount")
        amount = quantity * params.amount(call, unit)
    fields: Json = params.fields(call, "description", "invoice") | {"amount": amount, "quantity": quantity}
    invoice = account.require("invoice", fields["invoice"], "invoice") if fields["invoice"] else None
    if invoice:
        _require_status(invoice, "add an item to", "draft")
    fields["currency"] = params.currency(call, default=invoice["currency"] if invoice else "usd")
    fields["customer"] = customers.required_customer(account, call)
    item = account.create(call, "invoiceitem", fields)
    if invoice:
        _total_up(account, call, invoice)
    return item


def create(account: Account, call: Call) -> Json:
    fields = params.fields(call, "description", "default_payment_method") | {
        "currency": params.currency(call, default="usd"),
        "collection_method": params.text(call, "collection_method") or "charge_automatically",
        "auto_advance": params.flag(call, "auto_advance"),
        "customer": customers.required_customer(account, call),
    }
    invoice = _add_invoice(account, call, fields)
    if call.params.get("pending_invoice_items_behavior") != "exclude":
        for item in account.tables["invoiceitem"].every(customer=invoice["customer"]):
            if item["invoice"] is None:
                account.update(call, item, invoice=invoice["id"])
    return announce(account, call, "created", _total_up(account, call, invoice))


def retrieve(account: Account, call: Call) -> Json:
    """An unknown `in_` id is an open invoice, as one from a subscription or from fixtures would be."""
    if account.get("invoice", call.id) is None and has_prefix("invoice", call.id):
        fields = {"status": "open", "currency": money.FIXTURE_CURRENCY}
        fields |= _amounts(call.id, money.FIXTURE_AMOUNT, [])
        return _add_invoice(account, call, fields, fixture_id=call.id)
    return account.require("invoice", call.id)


def finalize(account: Account, call: Call) -> Json:
    is_fixture = account.get("invoice", call.id) is None
    invoice = retrieve(account, call)
    if is_fixture:
        return invoice
    _require_status(invoice, "finalize", "draft")
    return _open(account, call, invoice)


def pay(account: Account, call: Call) -> Json:
    invoice = retrieve(account, call)
    if invoice["status"] == "paid":
        raise params.wrong_state("Invoice is already paid")
    _require_status(invoice, "pay", "draft", "open")
    card = customers.named_card(account, call) or invoice["default_payment_method"]
    if invoice["status"] == "draft":
        _open(account, call, invoice)
    if not invoice["amount_due"]:  # paid as it was opened
        return invoice
    if params.flag(call, "paid_out_of_band"):
        return _mark_paid(account, call, invoice)
    _collect(account, call, invoice, card)

    def end(later: Call, succeeds: bool) -> None:
        if succeeds:
            _mark_paid(account, later, invoice)
        announce(account, later, "payment_succeeded" if succeeds else "payment_failed", invoice)

    if call.endings:  # it stays open while its payment is pending
        call.endings.append(end)
    else:
        end(call, True)
    return invoice


def void(account: Account, call: Call) -> Json:
    invoice = retrieve(account, call)
    _require_status(invoice, "void", "open")
    return _move(account, call, invoice, "void", "voided")


def _collect(account: Account, call: Call, invoice: Json, card: str | None) -> None:
    if card:
        customers.payment_method(account, call, card)
    # One intent serves all of an invoice's attempts.
    intent = account.get("payment_intent", invoice["payment_intent"] or "")
    if intent is None or intent["status"] == "canceled":
        terms = {name: invoice[name] for name in ("currency", "customer", "description")}
        intent = intents.add_intent(account, call, terms | {"amount": invoice["amount_due"]})
    intents.require_status(intent, "confirm", *intents.UNPAID)
    account.update(call, intent, payment_method=card)
    attempts = invoice["attempt_count"] + 1
    account.update(call, invoice, payment_intent=intent["id"], attempted=True, attempt_count=attempts)
    also = {
        "metadata": invoice["metadata"],
        "lines": [{name: line[name] for name in _LINE_FIELDS} for line in invoice["lines"]["data"]],
        # An id issued here would make two invoices for one order look like different payments.
        "invoice": invoice["id"] if invoice["id"] in account.fixtures else None,
    }
    try:
        intents.pay(account, call, intent, off_session=True, also=also)
    except Refusal:
        announce(account, call, "payment_failed", invoice)
        raise
    account.update(call, invoice, charge=intent["latest_charge"])


def _add_invoice(account: Account, call: Call, fields: Json, fixture_id: str | None = None) -> Json:
    unset = ("customer", "description", "default_payment_method", "payment_intent", "charge")
    blank = {
        **dict.fromkeys((*unset, "number", "due_date", "hosted_invoice_url", "invoice_pdf")),
        "status": "draft",
        "status_transitions": dict.fromkeys(("finalized_at", "paid_at", "voided_at")),
        "collection_method": "charge_automatically",
        "auto_advance": False,
        "amount_paid": 0,
        "paid": False,
        "attempted": False,
        "attempt_count": 0,
    }
    return account.create(call, "invoice", blank | fields, fixture_id=fixture_id)


def _total_up(account: Account, call: Call, invoice: Json) -> Json:
    items = account.tables["invoiceitem"].every(invoice=invoice["id"])
    amounts = _amounts(invoice["id"], sum(item["amount"] for item in items), items)
    return account.update(call, invoice, currency=(items[0] if items else invoice)["currency"], **amounts)


def _amounts(invoice_id: str, total: int, items: list[Json]) -> Json:
    lines = list_object(f"/v1/invoices/{invoice_id}/lines", [item | {"object": "line_item"} for item in items])
    due = max(total, 0)
    return {"subtotal": total, "total": total, "amount_due": due, "amount_remaining": due, "lines": lines}


def _open(account: Account, call: Call, invoice: Json) -> Json:
    account.update(call, invoice, number=invoice["id"][-8:].upper())
    _move(account, call, invoice, "open", "finalized")
    return invoice if invoice["amount_due"] else _mark_paid(account, call, invoice)


def _mark_paid(account: Account, call: Call, invoice: Json) -> Json:
    account.update(call, invoice, paid=True, amount_paid=invoice["amount_due"], amount_remaining=0)
    return _move(account, call, invoice, "paid", "paid")


def _move(account: Account, call: Call, invoice: Json, status: str, happening: str) -> Json:
    transitions = invoice["status_transitions"] | {f"{happening}_at": int(call.now)}
    account.update(call, invoice, status=status, status_transitions=transitions)
    return announce(account, call, happening, invoice)


def _require_status(invoice: Json, verb: str, *allowed: str) -> None:
    if invoice["status"] not in allowed:
        raise params.wrong_state(f"You cannot {verb} an invoice that has a status of {invoice['status']}.")


def _effect_of_pay(account: Account, call: Call) -> str | None:
    return None if params.flag(call, "paid_out_of_band") else "charge"


ROUTES = [
    Route("POST /v1/invoiceitems", create_item),
    retrieve_route("invoiceitem"),
    list_route("invoiceitem", "customer", "invoice"),
    Route("POST /v1/invoices", create),
    Route("GET /v1/invoices/{id}", retrieve),
    Route("POST /v1/invoices/{id}/finalize", finalize),
    Route("POST /v1/invoices/{id}/pay", pay, _effect_of_pay),
    Route("POST /v1/invoices/{id}/void", void),
    update_route("invoice", "description", "default_payment_method"),
    list_route("invoice", "customer", "status", "collection_method"),
    search_route("invoice"),
]
