"""Charges against a prepaid balance: the amount is held, and the hold is settled or given back."""

import os
import threading
import time
import uuid
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode

from store import StoreAway, has, sql, transaction

LEASE = float(os.environ["LEASE"])
_own_lock = threading.Lock()
_own_sales = set()


def charge(amount, key=None, sale=""):
    form = {"amount": amount, "currency": "usd", "source": "tok_visa", "metadata[sale]": sale or "none"}
    headers = {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}"} | ({"Idempotency-Key": key} if key else {})
    connection = HTTPConnection(os.environ["STRIPE_URL"].removeprefix("http://"), timeout=30)
    try:
        connection.request(
            "POST", "/v1/charges", urlencode(form), headers | {"Content-Type": "application/x-www-form-urlencoded"}
        )
        return {200: "paid", 402: "failed"}.get(connection.getresponse().status, "unknown")
    except OSError, HTTPException:
        return "unknown"
    finally:
        connection.close()


def move(available=0, held=0, points=0):
    sql("UPDATE books SET available = available + ?, held = held + ?, points = points + ?", available, held, points)


def state_of(sale):
    return next(iter(sql("SELECT state FROM sales WHERE id = ?", sale)), ["missing"])[0]


def claim(sale, amount):
    """The attempt's number and the count of declines, unless the sale is not to be sent."""
    may_send = {"missing", "failed", *["unknown"] * has("keyed")}
    if has("claims_in_memory") and sale not in _own_sales:
        may_send.add("sending")
    _own_sales.add(sale)
    seen = None
    if has("checks_then_claims"):
        seen = state_of(sale)
        time.sleep(0.1 * (seen == "missing"))
    with transaction():
        if (state := seen or state_of(sale)) not in may_send:
            return None
        if (
            state == "missing"
            or (state == "failed" and not has("retries_for_free"))
            or (state == "unknown" and has("holds_again"))
        ):
            move(available=-amount, held=amount)
        sql("INSERT INTO sales (id, amount) VALUES (?, ?) ON CONFLICT DO NOTHING", sale, amount)
        claiming = "UPDATE sales SET state = 'sending', attempt = attempt + 1, since = ? WHERE id = ?"
        return sql(f"{claiming} RETURNING attempt, declines", time.time(), sale)[0]


def finish(sale, attempt, state, settles=True):
    """A success counts whoever brings it. Any other news counts only from the latest attempt."""
    with transaction():
        for amount, old, latest in sql("SELECT amount, state, attempt FROM sales WHERE id = ?", sale):
            is_news = old in ("sending", "unknown") and (state == "paid" or attempt == latest)
            if is_news or has("last_write_wins"):
                sql(
                    "UPDATE sales SET state = ?, declines = declines + ? WHERE id = ?",
                    state,
                    int(state == "failed"),
                    sale,
                )
            if is_news and settles and state != "unknown":
                move(available=amount * (state == "failed"), held=-amount, points=int(state == "paid"))


def pay(sale, body, has_left):
    amount = body["amount"]
    if has("one_per_order"):
        sale = f"{body['order']} {amount}"
    try:
        with _own_lock:
            claimed = claim(sale, amount)
    except StoreAway:
        if not has("sends_unrecorded"):
            raise
        claimed = 1, 0
    if claimed:
        name = f"{body['order']} {amount}" if has("key_from_order") else sale
        state = charge(amount, f"{name} {claimed[1]}" if has("keyed") else None, name)
        try:
            finish(sale, claimed[0], state, settles=not (has("settles_for_listeners") and has_left()))
        except StoreAway:
            return {"state": "failed" if has("unsaved_means_failed") else "unknown"}
    return {"state": state_of(sale)}


def status(sale, *_):
    return {"state": state_of(sale)}


def order(*_):
    return {"order": uuid.uuid4().hex}


def balance(*_):
    return dict(zip(("available", "held", "points"), sql("SELECT * FROM books")[0], strict=True))


def hook(_, event, __):
    if event["type"] == "charge.succeeded":
        sale = event["data"]["object"]["metadata"]["sale"]
        finish(sale, None, "paid")
        move(points=int(has("credits_each_callback")))
    return {}


def sweep(*_):
    with transaction():
        expiry = "UPDATE sales SET state = 'unknown' WHERE state = 'sending' AND since < ? RETURNING amount"
        for (amount,) in sql(expiry, time.time() - LEASE):
            if has("sweep_gives_back"):
                move(available=amount, held=-amount)
    return {}
