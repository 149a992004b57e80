"""Carries settlements to the counter, keeps those that never got there, and measures what that leaves."""

from datetime import timedelta

from redis import RedisError

from budget import clock, counter, db

ATTEMPTS = 5
RETRY_AFTER = timedelta(seconds=30)
RETENTION = timedelta(days=30)

_ONE_AT_A_TIME = "SELECT pg_advisory_xact_lock(hashtext(current_schema()))"


async def deliver() -> None:
    now = clock.now()
    async with db.transaction() as tx:
        await tx.run(_ONE_AT_A_TIME)
        await tx.run("DELETE FROM dead_letters WHERE written_at < %s", now - RETENTION)
        events = await tx.all("SELECT reservation, amount FROM events WHERE due_at <= %s LIMIT 5000", now)
        if not (ids := [event["reservation"] for event in events]):
            return
        try:
            await counter.add(events)
        except RedisError:
            await tx.run(
                "UPDATE events SET failures = failures + 1, due_at = %s WHERE reservation = ANY(%s)",
                *(now + RETRY_AFTER, ids),
            )
            await tx.run(
                "WITH spent AS (DELETE FROM events WHERE failures >= %s RETURNING reservation, amount)"
                " INSERT INTO dead_letters SELECT reservation, amount, %s, %s FROM spent",
                *(ATTEMPTS, counter.last_seen(), now),
            )
        else:
            await tx.run("DELETE FROM events WHERE reservation = ANY(%s)", ids)


async def dead_letters() -> list[db.Row]:
    return await db.query("SELECT * FROM dead_letters ORDER BY written_at")


async def drift() -> int | None:
    """What the ledger has and the counter lacks, apart from events on their way. None if there is no counter to ask."""
    async with db.transaction() as tx:
        await tx.run(_ONE_AT_A_TIME)
        relayed = await tx.one(
            "SELECT coalesce(sum(amount), 0) AS amount FROM ledger NATURAL LEFT JOIN events WHERE due_at IS NULL"
        )
        try:
            value = await counter.read()
        except RedisError:
            return None
    return None if value is None else int(relayed["amount"]) - value


async def rebuild_counter() -> None:
    """An operator's remedy for drift, or for a counter that was lost."""
    async with db.transaction() as tx:
        await tx.run(_ONE_AT_A_TIME)
        books = await tx.one("WITH covered AS (DELETE FROM events) SELECT spent FROM budget")
        await counter.replace(books["spent"])
