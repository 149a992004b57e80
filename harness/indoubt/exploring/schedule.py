"""A schedule is plain data: a few steps, each of which can be deleted without making the others invalid."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum

from indoubt.runner.action import Line
from indoubt.vocabulary import Trouble, World

MOST_ACTIONS = 3


class Field(StrEnum):
    """A placeholder of the payload."""

    AMOUNT = "amount"
    CURRENCY = "currency"
    EMAIL = "email"
    TEXT = "text"


class Order(StrEnum):
    """How a provider's callbacks are delivered."""

    IN_ORDER = "in_order"
    REVERSED = "reversed"
    TWICE_AT_ONCE = "twice_at_once"


# Each is a method of `Player`, with these parameters.
PARAMETERS: Mapping[str, Mapping[str, type[Enum]]] = {
    "send": {},
    "send_into": {"trouble": Trouble, "world": World},
    "send_and_kill": {"world": World, "line": Line},
    "send_and_kill_twice": {"world": World, "recovery": World},
    "send_late": {},
    "send_changed": {"field": Field},
    "resolve": {},
    "withhold_callbacks": {},
    "deliver_callbacks": {"order": Order},
    "reconnect": {},
    "quiet": {},
    "restart": {},
    "expire_keys": {},
}


def word(value: Enum) -> str:
    return value.name.lower()


@dataclass(frozen=True)
class Step:
    do: str
    arguments: tuple[Enum, ...] = ()
    action: int = 1

    @property
    def sends(self) -> bool:
        """Whether it can be an action's `submit`."""
        return self.do.startswith("send") and self.do != "send_changed"

    def __str__(self) -> str:
        arguments = f"({', '.join(map(word, self.arguments))})" if self.arguments else ""
        return f"action {self.action}: " * (self.action > 1) + self.do + arguments


@dataclass(frozen=True)
class Schedule:
    operation: str
    steps: tuple[Step, ...]

    @property
    def expires(self) -> bool:
        return any(step.do == "expire_keys" for step in self.steps)

    def __str__(self) -> str:
        return " > ".join(map(str, self.steps))
