"""The base of all that a scenario calls."""

from collections import Counter

from indoubt.runner.actor import Actor
from indoubt.unbegun import watch_calls


class Acting:
    _actor: Actor

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        watch_calls(cls)

    @property
    def unbegun(self) -> Counter[str]:
        return self._actor.unbegun
