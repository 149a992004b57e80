"""Sends one job at a time. A job whose lease runs out is sent again under the same key."""

import json
import os
import sqlite3
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from store import sql

# The lease only paces retries. The key is what prevents a second email, so a call may outlast it.
LEASE = float(os.environ["QUIET"]) / 2
KEY_TRUSTED_FOR = float(os.environ["RESEND_WINDOW"]) / 2


def lease_next() -> list[sqlite3.Row]:
    now = time.time()
    return sql(
        """UPDATE jobs SET stage = 'dispatched', tries = tries + 1, first_try = coalesce(first_try, ?),
                           leased_until = ?
           WHERE id = (SELECT id FROM jobs
                       WHERE stage = 'waiting' OR stage = 'dispatched' AND leased_until < ? AND first_try > ?
                       ORDER BY leased_until LIMIT 1)
           RETURNING *""",
        *(now, now + LEASE, now, now - KEY_TRUSTED_FOR),
    )


def send(job: sqlite3.Row) -> str | None:
    mail = {"from": "news@example.com", "to": [job["recipient"]], "subject": "News", "text": job["body"]}
    headers = {
        "Authorization": "Bearer " + os.environ["RESEND_KEY"],
        "Content-Type": "application/json",
        "Idempotency-Key": f"job/{job['id']}/{job['copy']}",
    }
    try:
        with urlopen(Request(os.environ["RESEND_URL"] + "/emails", json.dumps(mail).encode(), headers), timeout=3):
            return "done"
    except HTTPError as error:
        # Only a fault in the message itself also says that earlier tries failed.
        return "rejected" if error.code in (400, 422) else None
    except OSError, HTTPException:
        return None


if __name__ == "__main__":
    time.sleep(0.5)  # stands in for the imports and broker handshake of a real worker
    print("worker is taking jobs", flush=True)
    while True:
        jobs = lease_next()
        if not jobs:
            time.sleep(LEASE / 5)
        elif stage := send(jobs[0]):
            sql("UPDATE jobs SET stage = ? WHERE id = ? AND copy = ?", stage, jobs[0]["id"], jobs[0]["copy"])
