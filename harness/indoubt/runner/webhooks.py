"""A scenario's hand on the provider's callbacks for one action."""

import asyncio

from indoubt.gate.callbacks import Courier
from indoubt.history.events import CalledBack


class Callbacks:
    def __init__(self, courier: Courier, action: int) -> None:
        self._courier = courier
        self._action = action

    def withhold(self) -> None:
        """From now on, none comes unless `deliver` sends it."""
        self._courier.withheld.add(self._action)

    async def deliver(self, *, reverse: bool = False, copies: int = 1) -> list[CalledBack]:
        """Sends all that the provider has made so far, whether or not they were sent before. Copies go at once."""
        letters = list(self._courier.letters[self._action])
        sent: list[CalledBack] = []
        for letter in reversed(letters) if reverse else letters:
            sent += await asyncio.gather(*(self._courier.deliver(letter) for _ in range(copies)))
        return sent
