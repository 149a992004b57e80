"""Why a request is turned down, before a dialect puts it in the provider's own shape."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class ErrorKind:
    status: int
    type: str
    code: str | None = None


@dataclass(frozen=True, slots=True)
class CommonErrors:
    """One provider's answers to what can go wrong on any route."""

    no_credential: ErrorKind
    live_credential: ErrorKind
    malformed: ErrorKind
    oversized: ErrorKind
    unfaked: ErrorKind
    internal: ErrorKind
    declined: ErrorKind | None = None  # where it differs from the answer to a malformed request


class Refusal(Exception):
    """An error reply.

    `executed` says that the endpoint had begun its work, as with a decline. Only such an error can be
    stored under a key: one from validation leaves the key free for a corrected request.
    """

    def __init__(self, kind: ErrorKind, message: str, *, executed: bool = False, **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.executed = executed
        self.details = details
