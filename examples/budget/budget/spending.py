"""Reserve, then settle. A settlement is idempotent: the money is already spent, so a repeat succeeds."""

from datetime import timedelta
from uuid import UUID

from budget import clock, counter, db, executions
from budget.refusal import Refusal

TOLERANCE = 1
RECLAIM_AFTER = timedelta(seconds=300)


async def reserve(principal: str, execution: UUID, amount: int) -> db.Row:
    await executions.require_bound(principal, execution)
    async with db.transaction() as tx:
        room = await tx.one("UPDATE budget SET reserved = reserved + %s RETURNING ceiling - reserved AS amount", amount)
        # Events are read before the counter, so one that is being relayed may count twice and is never missed.
        unrelayed = await tx.one("SELECT coalesce(sum(amount), 0) AS amount FROM events")
        if unrelayed["amount"] + await counter.for_budget_check() > room["amount"]:
            raise Refusal(402, "over_budget")
        return await tx.one(
            "INSERT INTO reservations (principal, amount, reserved_at) VALUES (%s, %s, %s) RETURNING id",
            *(principal, amount, clock.now()),
        )


async def settle(principal: str, reservation: UUID, amount: int) -> db.Row:
    async with db.transaction() as tx:
        held = await tx.one(
            "SELECT amount, state FROM reservations WHERE id = %s AND principal = %s FOR UPDATE", reservation, principal
        )
        if not held:
            raise Refusal(404, "not_found")
        if held["state"] == "settled":
            settled = await tx.one("SELECT * FROM ledger WHERE reservation = %s", reservation)
            if settled["amount"] != amount:
                raise Refusal(409, "settled_for_another_amount")
            return settled
        if amount > held["amount"] + TOLERANCE:
            raise Refusal(422, "over_reservation")
        released = held["amount"] if held["state"] == "open" else 0  # a reclaim has released it already
        await tx.run("UPDATE reservations SET state = 'settled' WHERE id = %s", reservation)
        await tx.run("INSERT INTO events VALUES (%s, %s, 0, %s)", reservation, amount, clock.now())
        settled = await tx.one("INSERT INTO ledger VALUES (%s, %s) RETURNING *", reservation, amount)
        await tx.run("UPDATE budget SET spent = spent + %s, reserved = reserved - %s", amount, released)
        return settled


async def reclaim_idle() -> None:
    async with db.transaction() as tx:
        if idle := await tx.all(
            "UPDATE reservations SET state = 'reclaimed' WHERE state = 'open' AND reserved_at < %s RETURNING amount",
            clock.now() - RECLAIM_AFTER,
        ):
            await tx.run("UPDATE budget SET reserved = reserved - %s", sum(row["amount"] for row in idle))


async def balance() -> db.Row:
    return await db.one("SELECT ceiling, spent, reserved, (SELECT count(*) FROM ledger) AS ledger_rows FROM budget")
