"""Ids, times and signatures."""

import hmac
import secrets
from base64 import b64encode
from datetime import UTC, datetime

from ...dialect import Call


def new_id(length: int) -> str:
    # A letter first, so that an id is never taken for a number.
    return secrets.choice("ABCDEF") + secrets.token_hex(length).upper()[: length - 1]


def issue(call: Call, length: int) -> str:
    call.issued.append(new_id(length))
    return call.issued[-1]


def timestamp(now: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(now, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def within(stamp: str, period: tuple[float, float]) -> bool:
    return period[0] <= datetime.fromisoformat(stamp).timestamp() <= period[1]


def signature(key: bytes, message: str) -> str:
    return b64encode(hmac.digest(key, message.encode(), "sha256")).decode()
