"""Sends one email as the README's section on exactly-once delivery does."""

import os
import sys
import uuid

from mailgun.client import Client
from mailgun.config import RetryPolicy

url, key = sys.argv[1:]
retries = {"retry_policy": RetryPolicy(max_retries=0)} if os.environ["SETUP"] == "corrected" else {}
with Client(auth=("api", key), api_url=url, **retries) as client:
    client.messages.create(
        domain="example.com",
        data={"from": "shop@example.com", "to": "ann@example.com", "subject": "Receipt", "text": "Thank you."},
        headers={"Idempotency-Key": str(uuid.uuid4())},
    ).raise_for_status()
