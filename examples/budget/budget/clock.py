"""The one source of time. It can be moved only where BUDGET_TEST_CLOCK=1."""

import os
from datetime import UTC, datetime, timedelta

from budget import db

MOVABLE = os.environ.get("BUDGET_TEST_CLOCK") == "1"

_skew = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _skew


async def advance(seconds: float) -> None:
    """The skew is stored, so that a restart does not turn time back."""
    global _skew
    _skew = (await db.one("UPDATE clock SET skew = skew + %s RETURNING skew", timedelta(seconds=seconds)))["skew"]
