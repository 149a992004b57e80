"""Emails receipts through SendGrid."""

from .plumbing import NoReply, Reply, find, move, route, sendgrid_send, serve, sql


@route("POST /receipts/{id}/send")
def send(id: str, to: str) -> Reply:
    sql("INSERT OR IGNORE INTO mail VALUES (?, 'new')", id)
    # Safe to resend, because the key is stable.
    may_send = ["new", "failed", "unknown"]
    if move("mail", id, may_send, "sending"):
        move("mail", id, ["sending"], deliver(id, to))
    return status(id)


def deliver(id: str, to: str) -> str:
    try:
        return "sent" if sendgrid_send(to, key=id) else "failed"
    except NoReply:
        return "unknown"


@route("GET /receipts/{id}")
def status(id: str) -> Reply:
    mail = find("mail", id)
    return (200, {"state": mail["state"]}) if mail else (404, {"error": "not_found"})


sql("CREATE TABLE IF NOT EXISTS mail (id PRIMARY KEY, state)")
sql("UPDATE mail SET state = 'unknown' WHERE state = 'sending'")  # cut short by a crash
serve()
