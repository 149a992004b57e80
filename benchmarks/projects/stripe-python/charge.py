"""Charges a card with stripe-python, with the retries that its README suggests."""

import os
import sys

import stripe

url, key, *order = sys.argv[1:]
client = stripe.StripeClient(key, base_addresses={"api": url}, max_network_retries=2)
client.v1.payment_intents.create(
    {"amount": 2500, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True},
    {"idempotency_key": order[0]} if os.environ["SETUP"] == "corrected" else {},
)
