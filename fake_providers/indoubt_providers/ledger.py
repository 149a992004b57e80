"""The truth from the provider's side."""

from dataclasses import dataclass, field

from .wire import Effect


@dataclass(frozen=True, slots=True)
class Attempt:
    """A request that the provider answered, whatever came of it."""

    route: str
    key: str | None
    status: int
    replayed: bool
    at: float


@dataclass(slots=True)
class Ledger:
    """Both lists are in the order in which requests finished."""

    effects: list[Effect] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
