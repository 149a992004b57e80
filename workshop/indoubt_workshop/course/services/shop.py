"""A shop that charges cards at Stripe."""

from .plumbing import NoReply, Reply, find, move, now, route, serve, sql, stripe_charge

# What an order becomes when a crash or a dead
# connection leaves its charge with no reply.
NO_REPLY = "failed"
MAY_SEND = ["new", "failed"]


@route("POST /orders/{id}/pay")
def pay(id: str, amount: int) -> Reply:
    sql("INSERT OR IGNORE INTO orders VALUES (?, ?, 'new', ?)", id, amount, now())
    if move("orders", id, MAY_SEND, "sending"):
        move("orders", id, ["sending"], charge(id, amount))
    return status(id)


def charge(id: str, amount: int) -> str:
    try:
        paid = stripe_charge(amount)
    except NoReply:
        return NO_REPLY
    return "paid" if paid else "failed"


@route("GET /orders/{id}")
def status(id: str) -> Reply:
    order = find("orders", id)
    return (200, {"state": order["state"]}) if order else (404, {"error": "not_found"})


sql("CREATE TABLE IF NOT EXISTS orders (id PRIMARY KEY, amount, state, began)")
sql("UPDATE orders SET state = ? WHERE state = 'sending'", NO_REPLY)  # cut short by a crash
serve()
