"""Payments and refunds."""

import uuid
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

from ...dialect import Call, Json, Route
from ...errors import ErrorKind, Refusal
from ...wire import Course, Notice
from .._payments.fields import Checks, at, picked, text
from .._payments.lagging import Lagging
from .._payments.money import FIXTURE_AMOUNT, Funds, Money
from .._payments.stamps import issue, new_id, timestamp

INVALID_REQUEST = "INVALID_REQUEST_ERROR"
BAD_REQUEST = ErrorKind(400, INVALID_REQUEST, "BAD_REQUEST")
NOT_FOUND = ErrorKind(404, INVALID_REQUEST, "NOT_FOUND")
CHECKS = Checks(
    missing=ErrorKind(400, INVALID_REQUEST, "MISSING_REQUIRED_PARAMETER"),
    invalid=ErrorKind(400, INVALID_REQUEST, "INVALID_VALUE"),
)
CREATE_PAYMENT = "POST /v2/payments"
CREATE_REFUND = "POST /v2/refunds"

_ID_LENGTH = 28
_MAIN_LOCATION = "LINDOUBTMAIN"
_CHOSEN = ("reference_id", "note", "customer_id", "location_id", "buyer_email_address")
_DECLINES = {
    "cnon:card-nonce-declined": "GENERIC_DECLINE",
    "cnon:card-nonce-rejected-cvv": "CVV_FAILURE",
    "cnon:card-nonce-rejected-postalcode": "ADDRESS_VERIFICATION_FAILURE",
    "cnon:card-nonce-rejected-expiration": "INVALID_EXPIRATION",
}


@dataclass(slots=True)
class Payment:
    row: Json
    funds: Funds
    source: str = ""


@dataclass(slots=True)
class Account:
    payments: dict[str, Payment] = field(default_factory=dict)
    refunds: dict[str, Json] = field(default_factory=dict)
    by_key: dict[str | None, Payment] = field(default_factory=dict)
    spent_tokens: set[str] = field(default_factory=set)
    listings: dict[str, Lagging] = field(default_factory=lambda: {"payment": Lagging(), "refund": Lagging()})

    def payment(self, call: Call, id: str, fixture: Funds) -> Payment:
        if id not in self.payments:
            status = "COMPLETED" if fixture.captured else "APPROVED"
            self.payments[id] = Payment(_new_row(call, id, status, fixture.amount), fixture)
        return self.payments[id]

    def publish(self, call: Call, event: str, row: Json, **changes: object) -> Json:
        """Change an object, and tell the listing and the webhook."""
        kind = event.partition(".")[0]
        row.update(changes, updated_at=timestamp(call.now, "milliseconds"), version=row.get("version", 0) + 1)
        self.listings[kind].publish(call, row["id"], row)
        if call.notices is not None:
            data = {"type": kind, "id": row["id"], "object": {kind: deepcopy(row)}}
            envelope = {"merchant_id": "MINDOUBT", "type": event, "event_id": str(uuid.uuid4())}
            call.notices.append(Notice(event, {**envelope, "created_at": row["updated_at"], "data": data}))
        return {kind: dict(row)}


def _payment_effect(account: Account, call: Call) -> str:
    return "authorization" if text(call.params, "autocomplete").lower() == "false" else "charge"


def create(account: Account, call: Call) -> Json:
    source, money = CHECKS.required(call.params, "source_id"), _money(call, "amount_money")
    tip = _money(call, "tip_money", least=0).minor if at(call.params, "tip_money") else 0
    if source in account.spent_tokens:
        message = "This card token has been used. For one that pays again and again, send cnon:card-nonce-ok."
        raise Refusal(ErrorKind(400, INVALID_REQUEST, "CARD_TOKEN_USED"), message, field="source_id")
    if source.startswith("cnon:") and "nonce" not in source:  # the sandbox's fixed values have that word
        account.spent_tokens.add(source)

    kind = _payment_effect(account, call)
    decline = "GENERIC_DECLINE" if call.course is Course.DECLINED else _DECLINES.get(source)
    charged = "PENDING" if call.course is Course.PENDING else "COMPLETED"
    status = "FAILED" if decline else charged if kind == "charge" else "APPROVED"
    total = Money(money.minor + tip, money.currency, sent=str(money.minor))
    row: Json = _new_row(call, issue(call, _ID_LENGTH), status, money) | {"total_money": _shown(total)}
    row["order_id"] = text(call.params, "order_id") or new_id(_ID_LENGTH)
    row |= {name: value for name in _CHOSEN if (value := text(call.params, name))}
    if tip:
        row["tip_money"] = _shown(Money(tip, money.currency))
    payment = Payment(row, Funds(total, picked(call.params, *_CHOSEN)), source)
    account.payments[row["id"]] = account.by_key[call.key] = payment
    reply = account.publish(call, "payment.created", row)
    if decline:
        error = ErrorKind(402, "PAYMENT_METHOD_ERROR", decline)
        raise Refusal(error, f"Authorization error: '{decline}'", executed=True, payment=row)
    if status == "PENDING":
        call.endings.append(partial(_end_pending, account, payment))
        return reply
    payment.funds.pay(call, kind, row["id"])
    # Most receivers wait for this event, which a real payment gets as its fee is worked out.
    return account.publish(call, "payment.updated", row) if kind == "charge" else reply


def _end_pending(account: Account, payment: Payment, call: Call, succeeds: bool) -> None:
    if succeeds:
        payment.funds.pay(call, "charge", payment.row["id"])
    account.publish(call, "payment.updated", payment.row, status="COMPLETED" if succeeds else "FAILED")


def complete(account: Account, call: Call) -> Json:
    payment = account.payment(call, call.id, Funds.held_fixture(call.id, FIXTURE_AMOUNT))
    if _is_already(payment, "COMPLETED"):
        return {"payment": payment.row}
    payment.funds.capture(call, call.id, payment.funds.amount)
    return account.publish(call, "payment.updated", payment.row, status="COMPLETED")


def cancel(account: Account, call: Call) -> Json:
    return _cancel(account, call, account.payment(call, call.id, Funds.held_fixture(call.id, FIXTURE_AMOUNT)))


def cancel_by_key(account: Account, call: Call) -> Json:
    key = CHECKS.required(call.params, "idempotency_key")
    payment = account.by_key.get(key)
    if payment and payment.row["status"] != "FAILED":
        _cancel(account, call, payment)
        # Square says that the same request can then be sent again.
        account.spent_tokens.discard(payment.source)
        call.frees_key_on = CREATE_PAYMENT
    return {}


def _cancel(account: Account, call: Call, payment: Payment) -> Json:
    if _is_already(payment, "CANCELED"):
        return {"payment": payment.row}
    payment.funds.release(call)
    return account.publish(call, "payment.updated", payment.row, status="CANCELED")


def _is_already(payment: Payment, goal: str) -> bool:
    """Only an approved payment can get there."""
    status: str = payment.row["status"]
    if status not in (goal, "APPROVED"):
        raise Refusal(BAD_REQUEST, f"Payment {payment.row['id']} is {status}, so it cannot become {goal}.")
    return status == goal


def refund(account: Account, call: Call) -> Json:
    payment_id, money = CHECKS.required(call.params, "payment_id"), _money(call, "amount_money")
    payment = account.payment(call, payment_id, Funds.paid_fixture(payment_id, money))
    if not payment.funds.can_refund(money):
        code = "REFUND_AMOUNT_INVALID" if payment.funds.captured else "PAYMENT_NOT_REFUNDABLE"
        raise Refusal(ErrorKind(400, "REFUND_ERROR", code), f"This payment has {payment.funds.refundable} to refund.")
    id = issue(call, _ID_LENGTH)
    row = account.refunds[id] = {
        "id": id,
        "status": "PENDING",
        "amount_money": _shown(money),
        "payment_id": payment_id,
        "created_at": timestamp(call.now, "milliseconds"),
        **{name: payment.row[name] for name in ("location_id", "order_id") if name in payment.row},
        **({"reason": reason} if (reason := text(call.params, "reason")) else {}),
    }
    payment.funds.refund(call, id, money, picked(call.params, "reason"))
    reply = account.publish(call, "refund.created", row)
    account.publish(call, "refund.updated", row, status="COMPLETED")
    refunded = _shown(Money(payment.funds.refunded, money.currency))
    ids = [*payment.row.get("refund_ids", ()), id]
    account.publish(call, "payment.updated", payment.row, refunded_money=refunded, refund_ids=ids)
    return reply


def _money(call: Call, name: str, least: int = 1) -> Money:
    return CHECKS.money(call.params, f"{name}.amount", f"{name}.currency", least=least)


def _shown(money: Money) -> Json:
    return {"amount": money.minor, "currency": money.currency}


def _new_row(call: Call, id: str, status: str, money: Money) -> Json:
    return {
        "id": id,
        "status": status,
        "created_at": timestamp(call.now, "milliseconds"),
        "amount_money": _shown(money),
        "total_money": _shown(money),
        "source_type": "CARD",
        "card_details": {"card": {"card_brand": "VISA", "last_4": "1111"}, "entry_method": "KEYED"},
        "location_id": _MAIN_LOCATION,
        "receipt_number": id[:4],
        "receipt_url": f"https://example.com/receipt/{id}",
    }


ROUTES: list[Route[Account]] = [
    Route(CREATE_PAYMENT, create, _payment_effect),
    Route("POST /v2/payments/{id}/complete", complete, "charge"),
    Route("POST /v2/payments/{id}/cancel", cancel),
    Route("POST /v2/payments/cancel", cancel_by_key),
    Route(CREATE_REFUND, refund, "refund"),
]
