"""Stripe, as a source of three-valued outcomes."""

import os
from enum import StrEnum
from functools import cache

import aiohttp

_URL = os.environ.get("STRIPE_URL", "https://api.stripe.com")
_TIMEOUT = float(os.environ.get("STRIPE_TIMEOUT", "30"))
_NO_ANSWER = (aiohttp.ClientError, TimeoutError, ValueError)


class Outcome(StrEnum):
    APPLIED = "applied"
    NOT_APPLIED = "not_applied"
    UNKNOWN = "unknown"


class NotTaken(Exception):
    """This attempt did nothing, which says nothing of an earlier one."""


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        headers={"Authorization": "Bearer " + os.environ["STRIPE_KEY"]},
        timeout=aiohttp.ClientTimeout(_TIMEOUT),
        trust_env=True,
    )


async def close() -> None:
    await _session().close()


async def charge(key: str, reference: str, amount: int, currency: str) -> Outcome:
    form = {
        "amount": amount,
        "currency": currency,
        "payment_method": os.environ["STRIPE_PAYMENT_METHOD"],
        "confirm": "true",
        "description": reference,  # what an operator searches the dashboard for
        "metadata[key]": key,
    }
    try:
        async with _session().post(f"{_URL}/v1/payment_intents", data=form, headers={"Idempotency-Key": key}) as reply:
            if reply.status == 402:
                return Outcome.NOT_APPLIED
            if reply.status in (400, 401, 403, 429):
                raise NotTaken(reply.status)
            return Outcome.APPLIED if reply.ok and (await reply.json())["status"] == "succeeded" else Outcome.UNKNOWN
    except aiohttp.ClientConnectorError as error:
        raise NotTaken(error) from error
    except _NO_ANSWER:
        return Outcome.UNKNOWN


async def look_up(key: str) -> Outcome:
    """Search lags, so an empty result means something only for a charge that was sent long ago."""
    try:
        query = {"query": f"metadata['key']:'{key}'"}
        async with _session().get(f"{_URL}/v1/payment_intents/search", params=query, raise_for_status=True) as reply:
            states = {intent["status"] for intent in (await reply.json())["data"]}
    except _NO_ANSWER:
        return Outcome.UNKNOWN
    if "succeeded" in states:
        return Outcome.APPLIED
    return Outcome.NOT_APPLIED if states <= {"requires_payment_method", "canceled"} else Outcome.UNKNOWN
