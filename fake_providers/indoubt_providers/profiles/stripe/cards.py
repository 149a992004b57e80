"""Test cards. Any that is not named here pays."""

from ...dialect import Json
from ...errors import ErrorKind, Refusal

DEFAULT_CARD = "pm_card_visa"
NEEDS_AUTHENTICATION = "authentication_required"

# The end of a `pm_card_` or `tok_` name, the card number, and why it is declined.
_DECLINES = (
    ("chargeDeclined", "4000000000000002", "generic_decline"),
    ("chargeDeclinedInsufficientFunds", "4000000000009995", "insufficient_funds"),
    ("chargeDeclinedLostCard", "4000000000009987", "lost_card"),
    ("chargeDeclinedStolenCard", "4000000000009979", "stolen_card"),
    ("chargeDeclinedExpiredCard", "4000000000000069", "expired_card"),
    ("chargeDeclinedIncorrectCvc", "4000000000000127", "incorrect_cvc"),
    ("chargeDeclinedProcessingError", "4000000000000119", "processing_error"),
    ("chargeDeclinedFraudulent", "4100000000000019", "fraudulent"),
    ("chargeCustomerFail", "4000000000000341", "generic_decline"),
    ("authenticationRequired", "4000002760003184", NEEDS_AUTHENTICATION),
)
DECLINE_REASONS = {number: reason for _, number, reason in _DECLINES}
_NUMBERS = {"mastercard": "5555555555554444", **{ending: number for ending, number, _ in _DECLINES}}
_OWN_ERROR_CODE = ("expired_card", "incorrect_cvc", "processing_error", NEEDS_AUTHENTICATION)


def is_test_name(id: str) -> bool:
    """Such a name stands for a kind of card, not for one saved card."""
    return id.startswith(("pm_card_", "tok_"))


def number_of(name_or_number: str) -> str:
    digits = name_or_number.replace(" ", "")
    return digits if digits.isdigit() else _NUMBERS.get(digits.rpartition("_")[2], "4242424242424242")


def declines_only_charges(card: Json) -> bool:
    """Whether a declining card can be saved all the same."""
    endings = ("chargeCustomerFail", "authenticationRequired")
    return any(card["card"]["last4"] == _NUMBERS[ending][-4:] for ending in endings)


def card_error(reason: str) -> Json:
    return {
        "type": "card_error",
        "code": reason if reason in _OWN_ERROR_CODE else "card_declined",
        "decline_code": reason,
        "message": "Your card has insufficient funds." if reason == "insufficient_funds" else "Your card was declined.",
    }


def declined(reason: str, **details: object) -> Refusal:
    error = card_error(reason)
    kind = ErrorKind(402, error["type"], error["code"])
    return Refusal(kind, error["message"], executed=True, decline_code=reason, **details)
