"""What the service does by itself, every interval."""

import asyncio
import logging
import os

from budget import charges, relay, spending

_INTERVAL = float(os.environ.get("UPKEEP_SECONDS", "10"))

_drift: int | None = None


async def once() -> None:
    global _drift
    await spending.reclaim_idle()
    await relay.deliver()
    _drift = await relay.drift()
    await charges.reconcile()


async def forever() -> None:
    while True:
        await asyncio.sleep(_INTERVAL)
        try:
            await once()
        except Exception:
            logging.exception("upkeep failed, and will run again")


def metrics() -> str:
    """Drift that could not be measured is not zero."""
    return f"# TYPE budget_drift_cents gauge\nbudget_drift_cents {'NaN' if _drift is None else _drift}\n"
