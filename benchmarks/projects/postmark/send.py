"""Asks Postmark's SDK to send each receipt only once, so that any second email is the SDK's. Exit 3 means unknown."""

import os
import sys
from pathlib import Path

import postmark.sync

url, key, record, address = sys.argv[1:]
record = Path(record)
if record.exists():
    sys.exit(0 if record.read_text() == "sent" else 3)
record.write_text("begun")
retries = {"retries": 0} if os.environ["SETUP"] == "corrected" else {}
try:
    with postmark.sync.ServerClient(key, base_url=url, **retries) as client:
        client.outbound.send(
            {"sender": "shop@example.com", "to": address, "subject": "Receipt", "text_body": "Thanks."}
        )
except Exception as error:
    print(repr(error))
    sys.exit(3)
record.write_text("sent")
