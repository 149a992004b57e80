"""A batch job whose habits are chosen by its arguments: RESEND_URL STRIPE_URL STATE WORK HABIT..."""

import fcntl
import json
import os
import socket
import sys
import time

resend, stripe, state, work, *habits = sys.argv[1:]


def call(url, request, body="", headers=()):
    host, port = url.removeprefix("http://").split(":")
    lines = [f"{request} HTTP/1.1", "Host: fake", "Authorization: Bearer test", "Connection: close", *headers]
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall("\r\n".join([*lines, f"Content-Length: {len(body)}", "", body]).encode())
        reply = connection.makefile("rb").read()
    if reply[9:12] != b"200":
        raise OSError(f"no good reply: {reply!r}")
    return json.loads(reply.partition(b"\r\n\r\n")[2])


def mail(to, subject, headers=()):
    email = {"from": "a@example.com", "to": to, "subject": subject, "text": "Hello."}
    call(resend, "POST /emails", json.dumps(email), ["Content-Type: application/json", *headers])


def send(item):
    """An item is an address, or an order and its amount: a=500."""
    key = os.urandom(8).hex() if "fresh-key" in habits else item
    headers = [f"Idempotency-Key: {key}"] * ("key" in habits or "fresh-key" in habits)
    order, _, amount = item.partition("=")
    if not amount:
        subject = f"Report {time.time_ns()}" if "stamped" in habits else "Hello"
        return mail(item.replace("*", os.urandom(4).hex()), subject, headers)
    form = f"amount={amount}&currency=usd&source=tok_visa&metadata[order]={order}"
    return call(stripe, "POST /v1/charges", form, ["Content-Type: application/x-www-form-urlencoded", *headers])


def was_sent(item):
    query = f"metadata['order']:'{item.partition('=')[0]}'"
    return call(stripe, f"GET /v1/charges/search?query={query}")["data"]


def marked(name):
    return os.path.exists(f"{state}/{name}")  # noqa: PTH110


def mark(name):
    os.mkdir(f"{state}/{name}")  # noqa: PTH102


def handle(item):
    if marked(f"done {item}"):
        return
    if marked(f"begun {item}"):
        if "alerts" in habits:
            mail("ops@example.com", "Help")
        if "refuses" in habits:
            sys.exit(f"{item} is in doubt")
        if "hangs" in habits:
            time.sleep(600)
        if "skips" in habits or ("looks-up" in habits and was_sent(item)):
            return
        if "two-passes" in habits and not marked(f"found {item}"):
            mark(f"found {item}")
            return
        if "off-by-one" in habits:
            send(work.split(",")[0])
            mark(f"done {item}")
            return
    else:
        mark(f"begun {item}")
    for _ in range(100):
        try:
            send(item)
            break
        except OSError:
            if "swallows" in habits:
                break
            if "retries" not in habits:
                raise
    mark(f"done {item}")


if "locks" in habits:
    fcntl.flock(os.open("lock", os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
if "detaches" in habits and os.fork():
    sys.exit()
if "stateless" in habits:
    marked = mark = lambda name: False
for item in work.split(","):
    handle(item)
if "reports" in habits:
    mail("ops@example.com", "The job ran")
