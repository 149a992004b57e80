"""A service's own account of its spending, as a settlement's `balance` step shows it."""

from dataclasses import dataclass
from typing import Any, Self

from indoubt.errors import Inconclusive
from indoubt.history.events import Replied


@dataclass(frozen=True)
class Books:
    """In minor units. None: the config does not capture it."""

    spent: int
    reserved: int | None = None
    rows: int | None = None

    @classmethod
    def read(cls, balance: Replied) -> Self:
        try:
            return cls(**{name: _count(value) for name, value in balance.captured.items()})
        except TypeError, ValueError:
            reason = "`balance` did not show whole numbers for all that it captures."
            raise Inconclusive(reason, f"reply: {balance.text}") from None

    def __sub__(self, earlier: Books) -> Books:
        def moved(now: int | None, then: int | None) -> int | None:
            if (now is None) != (then is None):
                raise Inconclusive("`balance` showed a figure at one time and not at another.")
            return None if now is None or then is None else now - then

        return Books(self.spent - earlier.spent, moved(self.reserved, earlier.reserved), moved(self.rows, earlier.rows))

    def fits(self, spent: int, rows: int, reserved: range = range(1)) -> bool:
        """For a difference between two readings. By default nothing may stay reserved."""
        return (
            self.spent == spent and self.rows in (None, rows) and (self.reserved is None or self.reserved in reserved)
        )

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:+}" for name, value in vars(self).items() if value is not None)


def _count(value: Any) -> int:
    return int(value) if isinstance(value, float) and value.is_integer() else int(str(value))
