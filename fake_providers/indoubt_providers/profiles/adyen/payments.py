"""Payments and their modifications. A modification is always "received": only its webhook says if it worked."""

from dataclasses import dataclass, field

from ...dialect import Call, Json, Route
from ...errors import ErrorKind, Refusal
from ...wire import Course, Notice
from .._payments.fields import Checks, picked, text
from .._payments.money import FIXTURE_AMOUNT, Funds, Money
from .._payments.stamps import issue, timestamp

TECHNICAL_CANCEL_SECONDS = 24 * 3600

_ID_LENGTH = 16
_CHECKS = Checks(missing=ErrorKind(422, "validation", "130"), invalid=ErrorKind(422, "validation", "137"))
_CHOSEN = ("reference", "merchantAccount", "merchantOrderReference", "shopperReference", "shopperEmail", "metadata")

# By test holder name: the acquirer response code that does the same, the result and the reason.
_REFUSALS = {
    "DECLINED": ("2", "Refused", "Refused"),
    "REFERRAL": ("3", "Refused", "Referral"),
    "ERROR": ("4", "Error", "Acquirer Error"),
    "BLOCK_CARD": ("5", "Refused", "Blocked Card"),
    "CARD_EXPIRED": ("6", "Refused", "Expired Card"),
    "INVALID_CARD_NUMBER": ("8", "Refused", "Invalid Card Number"),
    "ISSUER_UNAVAILABLE": ("9", "Refused", "Issuer Unavailable"),
    "NOT_ENOUGH_BALANCE": ("12", "Refused", "Not enough balance"),
}


@dataclass(slots=True)
class Payment:
    psp: str
    reference: str
    funds: Funds
    at: float
    captured_at_once: bool = False


@dataclass(slots=True)
class Account:
    payments: dict[str, Payment] = field(default_factory=dict)
    by_reference: dict[tuple[str, str], Payment] = field(default_factory=dict)  # the latest of each merchant account

    def payment(self, call: Call, fixture: Funds) -> Payment:
        return self.payments.setdefault(call.id, Payment(call.id, "", fixture, call.now))


def _payment_effect(account: Account, call: Call) -> str | None:
    if text(call.params, "amount.value") == "0":  # only checks the card
        return None
    # Manual capture is mostly a setting of the merchant account, and its name is all that a fake sees of that.
    manual = (
        "manual" in text(call.params, "merchantAccount").lower()
        or text(call.params, "additionalData.manualCapture").lower() == "true"
        or text(call.params, "additionalData.authorisationType") == "PreAuth"
    )
    return "authorization" if manual else "charge"


def pay(account: Account, call: Call) -> Json:
    merchant, reference = (_CHECKS.required(call.params, name) for name in ("merchantAccount", "reference"))
    money = _amount(call, least=0)
    if not call.params.get("paymentMethod"):
        raise Refusal(ErrorKind(422, "validation", "14_006"), "Required object 'paymentMethod' is not provided.")
    payment = Payment(issue(call, _ID_LENGTH), reference, Funds(money, picked(call.params, *_CHOSEN)), call.now)
    account.payments[payment.psp] = account.by_reference[merchant, reference] = payment
    kind, refusal = _payment_effect(account, call), _refusal(call)
    metadata = {f"metadata.{name[9:-1]}": value for name, value in picked(call.params, "metadata").items()}

    def end(now: Call, succeeds: bool) -> None:
        if succeeds and kind:
            payment.funds.pay(now, kind, payment.psp)
            payment.captured_at_once = kind == "charge"
        reason = None if succeeds else (refusal or {}).get("refusalReason", "Refused")
        _notify(now, "AUTHORISATION", money, reason, reference, additionalData=metadata)

    if call.course is Course.PENDING and kind == "charge" and not refusal:
        call.endings.append(end)
    else:
        end(call, not refusal)
    result = refusal or {"resultCode": "Received" if call.endings else "Authorised"}
    return {"pspReference": payment.psp, "merchantReference": reference, "amount": _shown(money), **result}


def _refusal(call: Call) -> Json | None:
    holder = "DECLINED" if call.course is Course.DECLINED else text(call.params, "paymentMethod.holderName")
    for name, (code, result, reason) in _REFUSALS.items():
        if name == holder or code == text(call.params, "additionalData.RequestedTestAcquirerResponseCode"):
            return {"resultCode": result, "refusalReason": reason, "refusalReasonCode": code}
    return None


def _capture_effect(account: Account, call: Call) -> str | None:
    payment = account.payments.get(call.id)
    return None if payment and payment.captured_at_once else "charge"


def capture(account: Account, call: Call) -> Json:
    money = _amount(call)
    reply = _received(call, amount=_shown(money))
    payment = account.payment(call, Funds.held_fixture(call.id, money))
    if payment.captured_at_once:
        # The caller's real account captures by hand, and the fake has counted this money already.
        worked = payment.funds.can_refund(money)
    elif worked := payment.funds.can_capture(money):
        payment.funds.capture(call, reply["pspReference"], money, final=False)
    _notify_of(call, "CAPTURE", payment, money, None if worked else "Insufficient balance on payment")
    return reply


def refund(account: Account, call: Call) -> Json:
    money = _amount(call)
    reply = _received(call, amount=_shown(money))
    payment = account.payment(call, Funds.paid_fixture(call.id, money))
    _notify_of(call, "REFUND", payment, money, _refund(call, payment, money))
    return reply


def cancel(account: Account, call: Call) -> Json:
    reply = _received(call)
    payment = account.payment(call, Funds.held_fixture(call.id, FIXTURE_AMOUNT))
    _notify_of(call, "CANCELLATION", payment, payment.funds.amount, _release(call, payment))
    return reply


def _reversal_effect(account: Account, call: Call) -> str | None:
    payment = account.payments.get(call.id)
    return "refund" if payment is None or payment.funds.captured else None


def reverse(account: Account, call: Call) -> Json:
    reply = _received(call)
    payment = account.payment(call, Funds.paid_fixture(call.id, None))
    if payment.funds.captured:
        action, money = "refund", payment.funds.refundable
        failure = _refund(call, payment, money)
    else:
        action, money, failure = "cancel", payment.funds.amount, _release(call, payment)
    _notify_of(call, "CANCEL_OR_REFUND", payment, money, failure, additionalData={"modification.action": action})
    return reply


def cancel_by_reference(account: Account, call: Call) -> Json:
    reference = _CHECKS.required(call.params, "paymentReference")
    reply = _received(call, paymentReference=reference)
    payment = account.by_reference.get((reply["merchantAccount"], reference))
    if payment and call.now - payment.at < TECHNICAL_CANCEL_SECONDS:
        _notify_of(call, "TECHNICAL_CANCEL", payment, payment.funds.amount, _release(call, payment))
    else:
        _notify(call, "TECHNICAL_CANCEL", Money(0, "EUR"), "Transaction not found", reference)
    return reply


def _refund(call: Call, payment: Payment, money: Money) -> str | None:
    """Returns why it failed, as `_release` does."""
    if not payment.funds.can_refund(money):
        return "Insufficient balance on payment"
    payment.funds.refund(call, call.issued[-1], money, picked(call.params, "reference", "merchantRefundReason"))
    return None


def _release(call: Call, payment: Payment) -> str | None:
    return None if payment.funds.release(call) else "No authorised amount is left to cancel"


def _amount(call: Call, least: int = 1) -> Money:
    return _CHECKS.money(call.params, "amount.value", "amount.currency", least=least)


def _shown(money: Money) -> Json:
    return {"currency": money.currency, "value": money.minor}


def _received(call: Call, **fields: object) -> Json:
    merchant = _CHECKS.required(call.params, "merchantAccount")
    if "id" in call.path_values:
        fields["paymentPspReference"] = call.id
    if reference := text(call.params, "reference"):
        fields["reference"] = reference
    return {"merchantAccount": merchant, "pspReference": issue(call, _ID_LENGTH), "status": "received", **fields}


def _notify_of(call: Call, event: str, payment: Payment, money: Money, failure: str | None, **fields: object) -> None:
    _notify(call, event, money, failure, payment.reference, originalReference=payment.psp, **fields)


def _notify(call: Call, event: str, money: Money, failure: str | None, reference: str, **fields: object) -> None:
    if call.notices is not None:
        item = {
            "eventCode": event,
            "eventDate": timestamp(call.now),
            "pspReference": call.issued[-1],
            "merchantAccountCode": text(call.params, "merchantAccount"),
            "merchantReference": text(call.params, "reference") or reference,
            "amount": _shown(money),
            "paymentMethod": "visa",
            "success": "false" if failure else "true",
            "reason": failure or "",
            **fields,
        }
        call.notices.append(Notice(event, item))


ROUTES: list[Route[Account]] = [
    Route("POST /payments", pay, _payment_effect),
    Route("POST /payments/{id}/captures", capture, _capture_effect, status=201),
    Route("POST /payments/{id}/refunds", refund, "refund", status=201),
    Route("POST /payments/{id}/cancels", cancel, status=201),
    Route("POST /payments/{id}/reversals", reverse, _reversal_effect, status=201),
    Route("POST /cancels", cancel_by_reference, status=201),
]
