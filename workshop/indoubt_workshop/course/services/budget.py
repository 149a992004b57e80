"""A budget. Money is reserved first, and settled once it is spent."""

import uuid

from .plumbing import Reply, find, move, route, rows, serve, sql, stripe_charge, transaction


@route("POST /holds")
def reserve(amount: int) -> Reply:
    id = str(uuid.uuid4())
    sql("INSERT INTO holds VALUES (?, ?, 'open')", id, amount)
    return 201, {"id": id}


@route("POST /holds/{id}/settle")
def settle(id: str) -> Reply:
    hold = find("holds", id)
    amount = hold["amount"]
    if hold["state"] == "open":
        if not stripe_charge(amount, key=id):
            return 402, {"error": "declined"}
        with transaction():
            move("holds", id, ["open"], "settled")
            sql("INSERT INTO spend VALUES (?)", amount)
    return 200, {"state": "settled"}


@route("GET /books")
def books() -> Reply:
    spend = [amount for (amount,) in rows("SELECT amount FROM spend")]
    held = [amount for (amount,) in rows("SELECT amount FROM holds WHERE state = 'open'")]
    return 200, {"spent": sum(spend), "reserved": sum(held), "rows": len(spend)}


sql("CREATE TABLE IF NOT EXISTS holds (id PRIMARY KEY, amount, state)")
sql("CREATE TABLE IF NOT EXISTS spend (amount)")
serve()
