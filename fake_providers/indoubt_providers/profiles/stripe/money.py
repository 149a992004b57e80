"""Every movement of money: charges, captures, and the effects that they leave in the ledger."""

from ...decoding import flatten
from ...dialect import Call, Json
from ...wire import Course
from . import cards, customers
from .account import Account, new_id
from .events import announce

FIXTURE_AMOUNT = 1000  # of a payment or invoice that is known only by its id
FIXTURE_CURRENCY = "usd"

# What the caller says about a payment. An intent hands these on to its charge.
DETAILS = (
    "description",
    "receipt_email",
    "statement_descriptor",
    "statement_descriptor_suffix",
    "transfer_group",
)
_CHOSEN = ("amount", "currency", "customer", "payment_method", "metadata", *DETAILS)

_NO_DECIMALS = {
    *("bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga"),
    *("pyg", "rwf", "ugx", "vnd", "vuv", "xaf", "xof", "xpf"),
}
_THREE_DECIMALS = {"bhd", "jod", "kwd", "omr", "tnd"}


def chosen(row: Json) -> Json:
    return {name: row[name] for name in _CHOSEN if name in row}


def record(call: Call, kind: str, id: str, values: Json) -> None:
    currency = values["currency"]
    places = 0 if currency in _NO_DECIMALS else 3 if currency in _THREE_DECIMALS else 2
    summary = f"{values['amount'] / 10**places:.{places}f} {currency.upper()}"
    call.record_effect(kind, id, summary, flatten(values), provisional=kind == "authorization")


def effect_kind(*, captured: bool) -> str:
    return "charge" if captured else "authorization"


def add_charge(
    account: Account,
    call: Call,
    payment: Json,
    *,
    captured: bool,
    intent_id: str | None = None,
    decline: str | None = None,
    fixture_id: str | None = None,
    pending: bool = False,
) -> Json:
    """Store a charge and nothing more: whether it is an effect is for the caller to say."""
    fields = {
        **dict.fromkeys(("customer", "payment_method", "receipt_url", *DETAILS)),
        **chosen(payment),
        "payment_intent": intent_id,
        "amount_refunded": 0,
        "refunded": False,
        "disputed": False,
        **_result(payment["amount"] if captured else 0, decline),
    }
    if pending:
        fields |= {"status": "pending", "paid": False, "balance_transaction": None}
    if card := account.get("payment_method", fields["payment_method"] or ""):
        fields["payment_method_details"] = {"type": "card", "card": card["card"]}
    return account.create(call, "charge", fields, fixture_id=fixture_id)


def is_left_pending(call: Call, decline: str | None, *, captured: bool) -> bool:
    return call.course is Course.PENDING and captured and not decline


def end_pending(account: Account, call: Call, charge: Json, succeeds: bool) -> str | None:
    """Gives the reason of a failure."""
    decline = None if succeeds else "insufficient_funds"
    account.update(call, charge, **_result(charge["amount"], decline))
    announce(account, call, charge["status"], charge)
    return decline


def _result(captured: int, decline: str | None) -> Json:
    error = cards.card_error(decline) if decline else {}
    return {
        "status": "failed" if decline else "succeeded",
        "paid": not decline,
        "failure_code": error.get("code"),
        "failure_message": error.get("message"),
        "outcome": {"type": "issuer_declined" if decline else "authorized", "reason": decline},
        **_capture_fields(0 if decline else captured),
    }


def card_for(account: Account, call: Call, payment: Json) -> tuple[str, str | None]:
    """The card that pays, and why it declines if it does."""
    card = payment.get("payment_method") or customers.default_card(account, call, payment.get("customer"))
    return card, "generic_decline" if call.course is Course.DECLINED else account.declines.get(card)


def capture(account: Account, call: Call, charge: Json, amount: int) -> None:
    announce(account, call, "captured", account.update(call, charge, **_capture_fields(amount)))
    intent = account.get("payment_intent", charge["payment_intent"] or "")
    if intent:
        account.update(call, intent, status="succeeded", amount_capturable=0, amount_received=amount)
        announce(account, call, "succeeded", intent)
    payment = intent or charge
    record(call, "charge", payment["id"], chosen(payment) | {"amount": amount})


def release(account: Account, call: Call, charge: Json) -> None:
    """Let an authorization go. No money has moved, so this is no effect."""
    call.released.append(charge["payment_intent"] or charge["id"])
    account.update(call, charge, refunded=True, amount_refunded=charge["amount"])
    announce(account, call, "refunded", charge)


def _capture_fields(amount: int) -> Json:
    transaction = new_id("txn") if amount else None
    return {"captured": amount > 0, "amount_captured": amount, "balance_transaction": transaction}
