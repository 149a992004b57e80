"""The till's calls to Stripe and Resend."""

import hashlib
import json
import os
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode

from traits import TIMEOUT, has

_failures = Path(os.environ["DB"] + ".failures")  # a byte for each; it outlasts a restart


def breaker_is_open():
    """One action alone never trips it; a shared round does, and it stays open."""
    return has("breaker") and _failures.exists() and _failures.stat().st_size >= 4


def _call(provider, method, path, body=None, key=None):
    """The reply, or None if there was none."""
    headers = {"Authorization": f"Bearer {os.environ[f'{provider}_KEY']}"} | ({"Idempotency-Key": key} if key else {})
    if body:
        form = provider == "STRIPE"
        headers["Content-Type"] = "application/x-www-form-urlencoded" if form else "application/json"
        body = urlencode(body) if form else json.dumps(body)
    connection = HTTPConnection(os.environ[f"{provider}_URL"].removeprefix("http://"), timeout=TIMEOUT)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        if response.status >= 500 or response.status == 409:
            flaw = f"{response.status}_means_{'absent' if method == 'GET' else 'failed'}"
            return {"error": response.status} if has(flaw) else None
        return json.load(response) | ({"error": response.status} if response.status >= 400 else {})
    except ValueError:
        return {"error": "unreadable"} if has("unreadable_means_failed") else None
    except (OSError, HTTPException) as error:
        if isinstance(error, ConnectionRefusedError) and has("knows_refusals"):
            return {"error": "never sent"}
        with _failures.open("a") as tally:
            tally.write("x")
        return None
    finally:
        connection.close()


def mail(to, text, key=None, provider="RESEND"):
    return _call(
        provider, "POST", "/emails", {"from": "till@example.com", "to": to, "subject": text, "text": text}, key
    )


def act(sale):
    """The effect that `status` speaks for."""
    key = hashlib.sha256(f"{sale.key} {sale.attempt}".encode()).hexdigest() if has("keyed") else None
    if has("new_key_each_time"):
        key = os.urandom(8).hex()
    if has("key_per_process"):
        key += str(os.getpid())
    if has("key_from_amount", "key_ignores_tenant"):
        key = str(sale.payload["amount"]) if has("key_from_amount") else sale.key[:36]
    if has("key_per_error") and sale.payload.get("errored"):
        key += "again"
    payload = sale.payload
    if has("mail"):
        reply = mail(payload["email"], payload["text"], key)
        return reply or (mail(payload["email"], payload["text"], key, "SPARE") if has("falls_back") else None)
    form = {"amount": payload.get("amount", 500), "currency": payload.get("currency", "usd"), "confirm": "true"}
    form |= {"receipt_email": payload.get("email", "till@example.com"), "description": payload.get("text", "A sale")}
    if has("anonymous"):
        form["amount"] = 500
    else:
        form["metadata[sale]"] = f"{sale.key} {sale.attempt}"
    return _call("STRIPE", "POST", "/v1/payouts" if has("unfaked") else "/v1/payment_intents", form, key)


def is_listed(sale):
    """None if the provider cannot be asked."""
    after = ""
    while page := _call("STRIPE", "GET", f"/v1/payment_intents?limit=100{after}"):
        if "error" in page:
            return False
        found = any(intent["metadata"].get("sale") == f"{sale.key} {sale.attempt}" for intent in page["data"])
        if found or not page["has_more"]:
            return found
        after = f"&starting_after={page['data'][-1]['id']}"
    return None


def search(sale):
    return _call("STRIPE", "GET", "/v1/charges/search?" + urlencode({"query": f"metadata['sale']:'{sale.key}'"}))
