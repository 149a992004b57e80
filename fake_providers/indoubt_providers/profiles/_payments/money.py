"""Amounts, and the balance of one payment with the effects that it leaves in the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from ...dialect import Call

_DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA"), 0),
    **dict.fromkeys(("PYG", "RWF", "UGX", "VND", "VUV", "XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "JOD", "KWD", "OMR", "TND"), 3),
}


def decimals(currency: str) -> int:
    return _DECIMALS.get(currency.upper(), 2)


@dataclass(frozen=True, slots=True)
class Money:
    minor: int
    currency: str
    sent: str = ""  # the caller's own spelling, where that is not the number of minor units

    @property
    def decimal(self) -> str:
        return f"{Decimal(self.minor).scaleb(-decimals(self.currency)):f}"

    def __str__(self) -> str:
        return f"{self.decimal} {self.currency.upper()}"


FIXTURE_AMOUNT = Money(1000, "USD")  # of a payment known only by its id, when the call names no amount
_AMPLE = 10**12


@dataclass(slots=True)
class Funds:
    """Callers ask `can_capture` or `can_refund` first, since each provider refuses in its own way."""

    amount: Money
    chosen: Mapping[str, str]  # what the caller said about the payment, apart from the amount
    capturable: int = 0
    captured: int = 0
    refunded: int = 0
    authorization: str = ""  # its id in the ledger

    @classmethod
    def held_fixture(cls, id: str, amount: Money) -> Funds:
        """An authorization from the caller's own test data."""
        return cls(amount, {"payment": id}, capturable=amount.minor)

    @classmethod
    def paid_fixture(cls, id: str, refund: Money | None) -> Funds:
        """A payment from the caller's own test data. Its size is unknown, so it must not stop a second refund."""
        amount = Money(_AMPLE, refund.currency) if refund else FIXTURE_AMOUNT
        return cls(amount, {"payment": id}, captured=amount.minor)

    @property
    def refundable(self) -> Money:
        return Money(self.captured - self.refunded, self.amount.currency)

    def can_capture(self, money: Money) -> bool:
        return money.currency == self.amount.currency and 0 < money.minor <= self.capturable

    def can_refund(self, money: Money) -> bool:
        return money.currency == self.amount.currency and 0 < money.minor <= self.refundable.minor

    def pay(self, call: Call, kind: str, id: str) -> None:
        """Take the whole amount, as a "charge" or an "authorization"."""
        if kind == "charge":
            self.captured = self.amount.minor
        else:
            self.capturable, self.authorization = self.amount.minor, id
        self._record(call, kind, id, self.amount, {})

    def capture(self, call: Call, id: str, money: Money, *, final: bool = True) -> None:
        self.captured += money.minor
        self.capturable = 0 if final else self.capturable - money.minor
        self._record(call, "charge", id, money, {})

    def release(self, call: Call) -> bool:
        """Let an authorization go, and say whether there was one. No money has moved, so this is no effect."""
        held, self.capturable = self.capturable, 0
        if held and not self.captured:
            call.released.append(self.authorization)
        return held > 0

    def refund(self, call: Call, id: str, money: Money, chosen: Mapping[str, str]) -> None:
        self.refunded += money.minor
        self._record(call, "refund", id, money, {f"refund[{name}]": value for name, value in chosen.items()})

    def _record(self, call: Call, kind: str, id: str, money: Money, more: Mapping[str, str]) -> None:
        values = {**self.chosen, **more, "amount": money.sent or str(money.minor), "currency": money.currency}
        call.record_effect(kind, id, str(money), values, provisional=kind == "authorization")
