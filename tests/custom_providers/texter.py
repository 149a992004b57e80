"""Sends one text and prints its state. `careful` gives the provider a key, so that a resend is safe."""

import json
import os
import sqlite3
import sys
from http.client import HTTPException
from urllib.request import Request, urlopen

manner, command, id, *text = sys.argv[1:]
db = sqlite3.connect(os.environ["DB"], isolation_level=None, timeout=30)
db.execute("CREATE TABLE IF NOT EXISTS texts (id PRIMARY KEY, text, state)")
if command == "send":
    db.execute(
        "INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", (id, *text, {"careful": "unknown"}.get(manner, "failed"))
    )
stored, state = db.execute("SELECT text, state FROM texts WHERE id = ?", (id,)).fetchone() or (None, "none")

if text and text != [stored]:
    state = "conflict"
elif text and state != "sent":
    message = {"to": "+15550100", "text": stored, "request_id": id if manner == "careful" else None}
    headers = {"X-Api-Key": os.environ["SMS_KEY"]}
    try:
        urlopen(Request(f"{os.environ['SMS_URL']}/accounts/a1/messages", json.dumps(message).encode(), headers))
        state = "sent"
        db.execute("UPDATE texts SET state = 'sent' WHERE id = ?", (id,))
    except OSError, HTTPException:
        pass
print(state)
