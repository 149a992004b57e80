"""An execution's identity is minted here, and belongs to one principal for one day."""

from datetime import timedelta
from uuid import UUID

from budget import clock, db
from budget.refusal import Refusal

BINDING_LIFETIME = timedelta(hours=24)


async def bind(principal: str) -> db.Row:
    return await db.one(
        "INSERT INTO executions (principal, bound_at) VALUES (%s, %s) RETURNING id", principal, clock.now()
    )


async def require_bound(principal: str, execution: UUID) -> None:
    binding = await db.one("SELECT principal, bound_at FROM executions WHERE id = %s", execution)
    if not binding or binding["principal"] != principal:
        raise Refusal(403, "execution_not_bound")
    if clock.now() - binding["bound_at"] > BINDING_LIFETIME:
        raise Refusal(403, "binding_expired")
