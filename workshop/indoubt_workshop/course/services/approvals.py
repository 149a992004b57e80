"""A person approves one purchase, and an agent spends the approval."""

import uuid

from .plumbing import Reply, find, move, route, serve, sql, stripe_charge


@route("POST /grants")
def issue(amount: int) -> Reply:
    id = uuid.uuid4().hex
    sql("INSERT INTO grants VALUES (?, ?, 'open')", id, amount)
    return 201, {"id": id}


@route("POST /grants/{id}/consume")
def consume(id: str) -> Reply:
    grant = find("grants", id)
    if grant["state"] != "open":
        return 409, {"error": "replay_rejected"}
    paid = stripe_charge(grant["amount"])
    move("grants", id, ["open"], "used")
    return (200 if paid else 402), {"paid": paid}


@route("GET /grants/{id}")
def status(id: str) -> Reply:
    return 200, {"state": find("grants", id)["state"]}


sql("CREATE TABLE IF NOT EXISTS grants (id PRIMARY KEY, amount, state)")
serve()
