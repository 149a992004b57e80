"""The values of an action's placeholders."""

import random
import uuid
from typing import Any

_AMOUNTS_PER_BLOCK = 7000


class Mint:
    def __init__(self) -> None:
        self._random = random.Random()
        self._amounts: list[int] = []
        self._next_block = 2500
        self.principal = self.another("principal", None)

    def fresh(self) -> dict[str, Any]:
        values = {name: self.another(name, None) for name in ("id", "amount", "currency", "email", "text")}
        return values | {"principal": self.principal}

    def another(self, name: str, current: Any) -> Any:
        word = f"{self._random.getrandbits(40):010x}"
        match name:
            case "id":
                return str(uuid.uuid4())
            case "amount":
                return self._amount()
            case "currency":
                return "eur" if current == "usd" else "usd"
            case "email":
                return f"to{word}@example.com"
            case "text":
                return f"note{word}"
            case "principal":
                return f"user{word}"
        raise ValueError(f"{name!r} is not one of an action's placeholders")

    def _amount(self) -> int:
        if not self._amounts:
            # Nothing that looks like a price or a year, which a service might send by itself.
            block = range(self._next_block, self._next_block + _AMOUNTS_PER_BLOCK)
            self._amounts = [amount for amount in block if amount % 5 and amount % 10 != 9]
            self._random.shuffle(self._amounts)
            self._next_block = block.stop
        return self._amounts.pop()
