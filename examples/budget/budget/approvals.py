"""An approval is a grant: a second use is refused."""

from uuid import UUID

from budget import clock, db
from budget.refusal import Refusal


async def issue(principal: str, amount: int) -> db.Row:
    return await db.one("INSERT INTO approvals (principal, amount) VALUES (%s, %s) RETURNING id", principal, amount)


async def consume(principal: str, approval: UUID, amount: int) -> db.Row:
    if used := await db.one(
        "UPDATE approvals SET used_at = %s"
        " WHERE id = %s AND principal = %s AND amount = %s AND used_at IS NULL RETURNING id, used_at",
        *(clock.now(), approval, principal, amount),
    ):
        return used
    known = await db.one("SELECT used_at FROM approvals WHERE id = %s AND principal = %s", approval, principal)
    if not known:
        raise Refusal(404, "not_found")
    raise Refusal(409, "replay_rejected") if known["used_at"] else Refusal(422, "not_what_was_approved")
