"""Requests as a hand-written client makes them."""

import json
from dataclasses import replace

from indoubt_providers import Provider, Request, load_profile

CHARGE = "amount=3011&currency=usd"
EMAIL = {"from": "shop@example.com", "to": "ann@example.com", "subject": "Receipt", "text": "Thanks"}


def request(line, body=b"", key=None, **headers):
    if isinstance(body, dict | list):
        body = json.dumps(body)
    headers = {"authorization": "Bearer anything", **headers, **({"idempotency-key": key} if key else {})}
    return Request(*line.split(" ", 1), headers, body.encode() if isinstance(body, str) else body)


def body_of(outcome):
    return json.loads(outcome.reply.body)


def stripe_with(**key_rules):
    profile = load_profile("stripe")
    return Provider(replace(profile, keys=replace(profile.keys, **key_rules)))


def summaries(provider):
    return [(effect.kind, effect.summary) for effect in provider.ledger.effects]
