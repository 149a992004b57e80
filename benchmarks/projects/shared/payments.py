"""The charge that every job and workflow makes. It has no retries, so each resend is the project's."""

import os
from urllib.parse import urlencode
from urllib.request import Request, urlopen

SETUP = os.environ["SETUP"]


def charge(order, amount):
    """Raises OSError when no reply comes. The setup named `unkeyed` sends no idempotency key."""
    form = {"amount": amount, "currency": "usd", "payment_method": "pm_card_visa", "confirm": "true"}
    headers = {"Authorization": f"Bearer {os.environ['STRIPE_KEY']}"}
    if SETUP != "unkeyed":
        headers["Idempotency-Key"] = order
    request = Request(f"{os.environ['STRIPE_URL']}/v1/payment_intents", urlencode(form).encode(), headers)
    urlopen(request, timeout=60).close()
