"""A charge is unknown from before it leaves until Stripe, a reconciliation or an operator says otherwise."""

import hashlib
import hmac
import json
import os
from datetime import timedelta

from budget import clock, db, stripe
from budget.refusal import Refusal
from budget.stripe import Outcome

RESEND_WITHIN = timedelta(hours=23)  # Stripe remembers a key for 24
HORIZON = timedelta(hours=24)

_SECRET = os.environ["ORG_SECRET"].encode()


def _key(principal: str, *action: object) -> str:
    """Made of who asks and what for, and of nothing that changes between attempts."""
    digest = hashlib.sha256(json.dumps(action).encode()).hexdigest()
    return hmac.new(_SECRET, f"{principal}:{digest}".encode(), "sha256").hexdigest()


async def submit(principal: str, charge_id: str, amount: int, currency: str) -> db.Row:
    async with db.transaction() as tx:
        prior = await tx.one(
            "INSERT INTO charges VALUES (%s, %s, %s, %s, 'not_applied', %s)"
            " ON CONFLICT (principal, id) DO UPDATE SET attempts = charges.attempts + 1 RETURNING *",
            *(principal, charge_id, amount, currency, _key(principal, charge_id, amount, currency)),
        )
        if (prior["amount"], prior["currency"]) != (amount, currency):
            raise Refusal(422, "key_reused")
        key, in_doubt = prior["next_key"] or prior["key"], prior["outcome"] == Outcome.UNKNOWN
        if prior["outcome"] == Outcome.APPLIED and key == prior["key"]:
            return {"outcome": Outcome.APPLIED}
        if in_doubt and clock.now() - prior["sent_at"] > RESEND_WITHIN:
            raise Refusal(409, "unresolved_prior_attempt")
        await tx.run(
            "UPDATE charges SET outcome = 'unknown', key = %s, sent_at = %s WHERE principal = %s AND id = %s",
            *(key, prior["sent_at"] if in_doubt else clock.now(), principal, charge_id),
        )
    try:
        outcome = await stripe.charge(key, charge_id, amount, currency)
    except stripe.NotTaken:
        outcome = Outcome.UNKNOWN if in_doubt else Outcome.NOT_APPLIED
    await _record(principal, charge_id, key, prior["attempts"], outcome)
    return await show(principal, charge_id)


async def _record(principal: str, charge_id: str, key: str, attempts: int, outcome: Outcome) -> None:
    """Stripe's yes overrules anything. A no counts only if no attempt has begun since."""
    if outcome is not Outcome.UNKNOWN:
        await db.query(
            "UPDATE charges SET outcome = %s WHERE principal = %s AND id = %s AND key = %s"
            " AND (%s OR outcome = 'unknown' AND attempts = %s)",
            *(outcome.value, principal, charge_id, key, outcome is Outcome.APPLIED, attempts),
        )


async def show(principal: str, charge_id: str) -> db.Row:
    if charge := await db.one("SELECT outcome FROM charges WHERE principal = %s AND id = %s", principal, charge_id):
        return charge
    raise Refusal(404, "not_found")


async def unknowns() -> list[db.Row]:
    return await db.query(
        "SELECT principal, id, amount, currency, sent_at FROM charges WHERE outcome = 'unknown' ORDER BY sent_at"
    )


async def resolve(principal: str, charge_id: str, verdict: str) -> db.Row:
    """A verdict only leads out of unknown, so a repeat changes nothing. `rerun`: applied, and to be paid again."""
    if verdict not in ("applied", "not_applied", "rerun"):
        raise Refusal(400, "unknown_verdict")
    rerun_key = _key(principal, charge_id, "rerun") if verdict == "rerun" else None
    await db.query(
        "UPDATE charges SET outcome = %s, next_key = coalesce(next_key, %s)"
        " WHERE principal = %s AND id = %s AND outcome = 'unknown'",
        *("applied" if rerun_key else verdict, rerun_key, principal, charge_id),
    )
    return await show(principal, charge_id)


async def reconcile() -> None:
    overdue = await db.query("SELECT * FROM charges WHERE outcome = 'unknown' AND sent_at < %s", clock.now() - HORIZON)
    for charge in overdue:
        outcome = await stripe.look_up(charge["key"])
        await _record(charge["principal"], charge["id"], charge["key"], charge["attempts"], outcome)
