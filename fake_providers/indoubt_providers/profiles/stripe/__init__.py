"""Stripe's v1 API."""

import re

from ...errors import CommonErrors, ErrorKind
from ...keys import KeyRules
from ...profile import Profile
from .dialect import StripeDialect
from .params import INVALID_REQUEST

_API_KEY = "sk_test_indoubt"

PROFILE = Profile(
    name="stripe",
    hosts=("api.stripe.com",),
    window=24 * 3600.0,
    api_key=_API_KEY,
    webhook_secret="whsec_test_indoubt",
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    live_credential=re.compile(r"(?<![A-Za-z0-9])[sr]k_live_\w+"),
    keys=KeyRules(
        max_length=255,
        account_header="stripe-account",
        client_errors="stored",
        server_errors="stored",
        replay_header="idempotent-replayed",
        invalid_key_error=ErrorKind(400, INVALID_REQUEST),
        changed_payload_error=ErrorKind(400, "idempotency_error"),
        in_flight_error=ErrorKind(409, "idempotency_error", "idempotency_key_in_use"),
    ),
    errors=CommonErrors(
        no_credential=ErrorKind(401, INVALID_REQUEST),
        live_credential=ErrorKind(401, INVALID_REQUEST),
        malformed=ErrorKind(400, INVALID_REQUEST),
        oversized=ErrorKind(413, INVALID_REQUEST),
        unfaked=ErrorKind(404, INVALID_REQUEST),
        internal=ErrorKind(500, "api_error"),
        declined=ErrorKind(402, "card_error", "card_declined"),
    ),
    max_body_bytes=2**20,
    dialect=StripeDialect,
    pending_state="processing",
    assumed=(
        "A replay does not extend the window, and each `Stripe-Account` has keys of its own.",
        "The 409 for a duplicate in flight has the type `idempotency_error`.",
        "The events of one request come in the order intent created, charge, intent result, invoice.",
        "The card names, the order of intent statuses, most pairings of an error code with a status, and all messages.",
    ),
)
