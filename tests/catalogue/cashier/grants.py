"""An approval allows one charge."""

import uuid

from sales import charge
from store import has, sql


def issue(_, body, __):
    return {"id": sql("INSERT INTO grants VALUES (?, ?, 'new') RETURNING id", uuid.uuid4().hex, body["amount"])[0][0]}


def consume(grant, body, has_left):
    if has("refuses_changes") and not sql("SELECT 1 FROM grants WHERE id = ? AND amount = ?", grant, body["amount"]):
        return {"state": "differs"}
    if has("spends_afterwards") and sql("SELECT 1 FROM grants WHERE id = ? AND state = 'new'", grant):
        charge(body["amount"])
        return {"state": sql("UPDATE grants SET state = 'paid' WHERE id = ? RETURNING state", grant)[0][0]}
    for (amount,) in sql("UPDATE grants SET state = 'spent' WHERE id = ? AND state = 'new' RETURNING amount", grant):
        state = charge(body["amount"] if has("trusts_the_caller") else amount)
        if not (has("saves_for_listeners") and has_left()):
            sql("UPDATE grants SET state = ? WHERE id = ?", state, grant)
        return {"state": state}
    return {"state": "spent"}


def result(grant, *_):
    ((amount, state),) = sql("SELECT amount, state FROM grants WHERE id = ?", grant)
    return {"state": charge(amount) if has("result_acts_again") and state == "paid" else state}
