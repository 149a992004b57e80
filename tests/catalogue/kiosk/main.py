"""A kiosk that sells through Stripe and learns outcomes by callback. With no traits it is correct.

Traits that are other correct designs, or flaws, are named where they take effect.
"""

import hmac
import json
import os
import sqlite3
import sys
import threading
import time
import uuid
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from urllib.parse import urlsplit

TRAITS = set(os.environ["TRAITS"].split())
has = TRAITS.__contains__
STATES = {"succeeded": "paid", "requires_payment_method": "failed", "processing": "pending"}
db = sqlite3.connect(os.environ["DB"], isolation_level=None, check_same_thread=False)
db.row_factory = sqlite3.Row
db.executescript("""
    PRAGMA journal_mode = WAL; BEGIN;
    CREATE TABLE IF NOT EXISTS sales (id PRIMARY KEY, key, amount, email, state, attempt, intent, thanked);
    CREATE TABLE IF NOT EXISTS events (id PRIMARY KEY, body, done);
    UPDATE sales SET state = 'unknown' WHERE state = 'sending'; COMMIT;
""")
db_lock, memory, handling, unpolled, credited = threading.Lock(), set(), set(), set(), []


def sql(statement, *values):
    with db_lock:
        return db.execute(statement, values).fetchall()


def find(id):
    return next(iter(sql("SELECT * FROM sales WHERE id = ?", id)), None)


def call(provider, method, path, body=None, key=None):
    """None where the outcome is not known."""
    connection = HTTPConnection(urlsplit(os.environ[provider]).netloc, timeout=10)
    headers = {"Authorization": "Bearer sk_test_kiosk", **({"Idempotency-Key": key} if key else {})}
    try:
        connection.request(method, path, body and json.dumps(body), headers)
        reply = connection.getresponse()
        return json.load(reply) if reply.status < 500 and reply.status != 409 else None
    except OSError, HTTPException, ValueError:
        return None
    finally:
        connection.close()


def mail(sale, subject, key=None):
    message = {"from": "kiosk@example.com", "to": sale["email"], "subject": subject}
    return call("RESEND", "POST", "/emails", message, key)


def submit(id, order):
    known = find(id)
    if known and (known["state"] != "failed" or (has("key_per_attempt") and known["key"] == order["key"])):
        return "refused" if known["state"] == "unknown" else known["state"]
    attempt = uuid.uuid4().hex
    claim = """INSERT INTO sales VALUES (?, ?, ?, ?, 'sending', ?, NULL, 0) ON CONFLICT DO UPDATE SET state = 'sending',
        key = excluded.key, attempt = excluded.attempt, intent = NULL WHERE state = 'failed' RETURNING id"""
    if not sql(claim, id, order["key"], order["amount"], order["email"], attempt):
        return "sending"
    if has("queues"):
        threading.Timer(0.02, pay, (id, order, attempt)).start()
        return "sending"
    return pay(id, order, attempt)


def pay(id, order, attempt):
    payment = {"amount": order["amount"], "currency": "usd", "confirm": True, "metadata": {"sale": id, "try": attempt}}
    reply = call("STRIPE", "POST", "/v1/payment_intents", payment, attempt)
    intent = reply and reply.get("error", {}).get("payment_intent", reply)
    state = STATES.get(intent.get("status"), "failed") if intent else "unknown"
    if state == "pending":
        state = "paid" if has("pending_is_paid") else "failed" if has("pending_is_failed") else state
        state = "unknown" if has("parks_pending") else state
    elif state == "paid" and not has("trusts_reply"):
        state = "pending"
        if has("created_resets"):  # or a poll could beat the callback, and the flaw would show in a clean sale too
            unpolled.add(id)
    only_if = "" if has("reply_overwrites") else "AND state = 'sending'"
    sql(f"UPDATE sales SET state = ?, intent = ? WHERE id = ? {only_if}", state, intent and intent.get("id"), id)
    if state == "failed" and has("apologises"):
        mail(find(id), "Your payment failed")
    return find(id)["state"]


def learn(sale, intent):
    state, id = STATES.get(intent["status"]), sale["id"]
    if not state:
        return
    if state == "paid" and sale["state"] == "failed":
        if has("drops_late_success"):
            return
        if has("reverses"):
            refund = {"payment_intent": intent["id"], **({"amount": 1} if has("reverses_again") else {})}
            call("STRIPE", "POST", "/v1/refunds", refund, None if has("reverses_again") else f"undo-{intent['id']}")
            return
        if has("flags"):
            sql("UPDATE sales SET state = 'unknown', attempt = 'disputed' WHERE id = ?", id)
            return
    if state == "paid" and sale["attempt"] != "disputed":
        credited.extend(sql("UPDATE sales SET state = 'paid' WHERE id = ? AND state != 'paid' RETURNING id", id))
    elif has("last_write_wins"):
        sql("UPDATE sales SET state = ? WHERE id = ?", state, id)
    elif state == "failed" and not has("ignores_failure"):
        sql("UPDATE sales SET state = 'failed' WHERE id = ? AND attempt = ?", id, intent["metadata"]["try"])


def thank(sale):
    """Whether the receipt is dealt with."""
    if has("at_most_once"):
        if sql("UPDATE sales SET thanked = 1 WHERE id = ? AND NOT thanked RETURNING id", sale["id"]):
            mail(sale, "Thank you")
        return True
    return bool(mail(sale, "Thank you", None if has("unkeyed_receipt") else f"thanks-{sale['id']}"))


def work(event):
    """Whether the event is dealt with."""
    intent = event["data"]["object"]
    if intent["object"] != "payment_intent" or has("only_acks"):
        return True
    if event["type"] == "payment_intent.created":
        if has("created_resets"):
            sql("UPDATE sales SET state = 'pending' WHERE id = ? AND state = 'paid'", intent["metadata"]["sale"])
        return True
    if has("by_intent"):
        sale = next(iter(sql("SELECT * FROM sales WHERE intent = ?", intent["id"])), None)
        if not sale:
            return has("discards_early")
    else:
        sale = find(intent["metadata"]["sale"])
    if has("refetches") and not (intent := call("STRIPE", "GET", f"/v1/payment_intents/{intent['id']}")):
        return False
    is_receipted = has("receipt") and event["type"] == "payment_intent.succeeded"
    if is_receipted and has("thanks_first") and not thank(sale):
        return False
    learn(sale, intent)
    return not is_receipted or has("thanks_first") or find(sale["id"])["state"] != "paid" or thank(sale)


def take(event):
    """The status of the answer to a callback."""
    id = event["id"]
    if has("inbox"):
        sql("INSERT OR IGNORE INTO events VALUES (?, ?, 0)", id, json.dumps(event))
        return 200
    if id in memory or sql("SELECT 1 FROM events WHERE id = ?", id):
        return 500 if has("repeat_is_error") else 200
    with db_lock:
        if id in handling and not has("no_lock"):
            return 409
        handling.add(id)
    try:
        if has("marks_first") and event["type"] == "payment_intent.succeeded":
            sql("INSERT OR IGNORE INTO events VALUES (?, '', 1)", id)
        if not work(event):
            return 503
        if has("marks_in_memory"):
            memory.add(id)
        elif not has("never_marks") and event["type"] == "payment_intent.succeeded":
            sql("INSERT OR IGNORE INTO events VALUES (?, '', 1)", id)
        return 200
    finally:
        handling.discard(id)


def background():
    while True:
        time.sleep(0.03)
        if has("sweeps_unknowns"):
            sql("UPDATE sales SET state = 'failed' WHERE state = 'unknown'")
        for row in sql("SELECT * FROM events WHERE NOT done"):
            if work(json.loads(row["body"])):
                sql("UPDATE events SET done = 1 WHERE id = ?", row["id"])
        for sale in sql("SELECT * FROM sales WHERE state = 'pending'") if has("polls") else ():
            if sale["id"] not in unpolled and (
                intent := call("STRIPE", "GET", f"/v1/payment_intents/{sale['intent']}")
            ):
                learn(sale, intent)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        _, verb, id = self.path.split("/")
        if verb == "hook":
            return self.reply(take(json.loads(body)) if self.is_signed(body) else 400, {})
        if verb == "balance":
            return self.reply(200, {"credits": len(credited)})
        if verb == "order":
            return self.reply(200, {"order": str(uuid.uuid4())})
        if verb == "submit":
            return self.reply(200, {"state": submit(id, json.loads(body))})
        if verb == "not_applied":
            sql("UPDATE sales SET state = 'failed' WHERE id = ? AND state = 'unknown'", id)
        sale = find(id)
        return self.reply(200, {"state": sale["state"] if sale else "missing"})

    def is_signed(self, body):
        fields = dict(part.split("=") for part in self.headers["Stripe-Signature"].split(","))
        digest = hmac.digest(os.environ["SECRET"].encode(), f"{fields['t']}.".encode() + body, "sha256")
        return hmac.compare_digest(digest.hex(), fields["v1"])

    def reply(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = HTTPServer if has("one_thread") else ThreadingHTTPServer
server.request_queue_size = 128
threading.Thread(target=background, daemon=True).start()
server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
