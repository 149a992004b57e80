"""`[grants.NAME]` and `[settlements.NAME]`: what a service must refuse to do twice, and what it must collapse."""

from functools import partial
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from indoubt.config.steps import Matcher, Step
from indoubt.config.table import OneOrMore, Table, WrongKey, only_keys
from indoubt.vocabulary import Answer

BOOKS = ("spent", "reserved", "rows")


def _require_applied(answers: dict[str, list[Matcher]]) -> None:
    if Answer.APPLIED not in answers:
        raise WrongKey("answers", "`applied` is required")


class Grant(Table):
    provider: str | None = None
    issue: Step
    consume: Step
    result: Step | None = None
    answers: Annotated[
        dict[str, OneOrMore[Matcher]],
        BeforeValidator(partial(only_keys, valid=(Answer.APPLIED, Answer.REPLAY_REJECTED, Answer.REJECTED))),
    ]

    @model_validator(mode="after")
    def _can_tell_a_use_from_a_replay(self) -> Self:
        _require_applied(self.answers)
        if Answer.REPLAY_REJECTED not in self.answers:
            raise WrongKey("answers", "`replay_rejected` is required")
        return self

    @property
    def steps(self) -> dict[str, Step]:
        return {"issue": self.issue, "consume": self.consume} | ({"result": self.result} if self.result else {})


class Settlement(Table):
    provider: str | None = None
    reserve: Step
    settle: Step
    balance: Step
    tolerance: Annotated[int, Field(ge=0)] = 0
    answers: Annotated[
        dict[str, OneOrMore[Matcher]], BeforeValidator(partial(only_keys, valid=(Answer.APPLIED, Answer.REJECTED)))
    ]

    @model_validator(mode="after")
    def _can_read_the_books(self) -> Self:
        _require_applied(self.answers)
        try:
            only_keys(self.balance.capture, BOOKS)
        except WrongKey as error:
            raise WrongKey(f"balance.capture.{error.key}", str(error)) from None
        if "spent" not in self.balance.capture:
            raise WrongKey("balance", "capture `spent`, and if the service shows them `reserved` and `rows`")
        return self

    @property
    def steps(self) -> dict[str, Step]:
        return {"reserve": self.reserve, "settle": self.settle, "balance": self.balance}
