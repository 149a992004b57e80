"""A cron job that mails each overdue customer once. Flawed: it notes a reminder only after sending it."""

import json
import sys
from pathlib import Path
from urllib.request import Request, urlopen

OVERDUE = {"1041": "ann@example.com", "1042": "bob@example.com"}

resend_url, state = sys.argv[1], Path(sys.argv[2])
for invoice, customer in OVERDUE.items():
    reminded = state / invoice
    if reminded.exists():
        continue
    email = {"from": "billing@example.com", "to": customer, "subject": f"Invoice {invoice}", "text": "It is overdue."}
    headers = {"Authorization": "Bearer re_test", "Content-Type": "application/json"}
    urlopen(Request(f"{resend_url}/emails", json.dumps(email).encode(), headers), timeout=10).close()
    reminded.touch()
    print("reminded", customer)
