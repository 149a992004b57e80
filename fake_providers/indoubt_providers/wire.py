"""What goes into a fake provider and what comes out. Nothing here does I/O."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Course(StrEnum):
    """What becomes of a new payment, whatever pays for it. Any other request takes its usual course."""

    DECLINED = "declined"  # with the failed object and its notices
    PENDING = "pending"  # only one that would be captured at once


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    target: str  # path and query, as on the request line
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True, slots=True)
class Reading:
    """What a request asks for, worked out without acting on it."""

    route: str  # "POST /v1/payment_intents/{id}/confirm"; the literal path where it is not faked
    effect: str | None  # the kind of effect that it asks for, whether or not it will get it
    lookup: bool  # it only reads
    key: str | None  # its idempotency key
    values: Mapping[str, str]  # every decoded value in its path, query and body, by flat field name
    recipients: tuple[str, ...] = ()  # bare lower-case addresses that a message would go to


@dataclass(frozen=True, slots=True)
class Effect:
    """Money moved or mail accepted."""

    kind: str  # "charge", "authorization", "refund", "email"
    id: str  # of the provider's object
    summary: str  # for people, and equal for two effects that look the same: "30.11 USD"
    recipient: str | None  # who a message went to; None for money
    values: Mapping[str, str]  # what the caller chose (amount, metadata[order], subject): no fresh ids or times
    provisional: bool  # only a step towards another effect, as an authorization is
    key: str | None
    at: float  # by the provider's clock


@dataclass(frozen=True, slots=True)
class Notice:
    """News that the provider would send to a webhook. Every delivery of it has the same id and content."""

    type: str  # "payment_intent.succeeded"
    payload: Mapping[str, Any]  # the provider's own event object, as things stood then


@dataclass(frozen=True, slots=True)
class Callback:
    """One signed delivery of a notice, to be sent by POST."""

    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True, slots=True)
class Outcome:
    reply: Reply
    effects: tuple[Effect, ...] = ()
    issued: tuple[str, ...] = ()  # ids of the objects that the request created
    released: tuple[str, ...] = ()  # ids of the authorizations that it let go
    replayed: bool = False  # answered from the key store
    unfaked: bool = False  # the fake has no such route
    empty: bool = False  # a lookup that found nothing
    notices: tuple[Notice, ...] = ()  # in the order of what happened; none unless the provider has `webhooks`
    finish: Callable[[bool], Outcome] | None = None  # ends a pending payment, once: as a success or a failure
