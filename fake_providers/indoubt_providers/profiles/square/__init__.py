"""Square's Payments and Refunds APIs."""

import re

from ...errors import CommonErrors, ErrorKind
from ...keys import KeyRules
from ...profile import Profile
from .dialect import SquareDialect
from .payments import BAD_REQUEST, CHECKS, CREATE_PAYMENT, CREATE_REFUND, INVALID_REQUEST, NOT_FOUND

_API_KEY = "square_test_indoubt"
_UNAUTHORIZED = ErrorKind(401, "AUTHENTICATION_ERROR", "UNAUTHORIZED")

PROFILE = Profile(
    name="square",
    hosts=("connect.squareup.com", "connect.squareupsandbox.com"),
    window=24 * 3600.0,
    api_key=_API_KEY,
    webhook_secret="square-test-signature-key",
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    # Older access tokens and application secrets. Today's tokens look alike in the sandbox and live.
    live_credential=re.compile(r"(?<![\w-])sq0(?:atp|csp)-[\w-]{22,}"),
    keys=KeyRules(
        body_field="idempotency_key",
        routes=frozenset({CREATE_PAYMENT, CREATE_REFUND}),
        max_length=45,
        scope="route",
        client_errors="stored",
        required_error=CHECKS.missing,
        invalid_key_error=ErrorKind(400, INVALID_REQUEST, "VALUE_TOO_LONG"),
        changed_payload_error=ErrorKind(400, INVALID_REQUEST, "IDEMPOTENCY_KEY_REUSED"),
        in_flight_error=ErrorKind(409, INVALID_REQUEST, "CONFLICT"),
    ),
    errors=CommonErrors(
        no_credential=_UNAUTHORIZED,
        live_credential=_UNAUTHORIZED,
        malformed=BAD_REQUEST,
        oversized=ErrorKind(413, INVALID_REQUEST, "REQUEST_ENTITY_TOO_LARGE"),
        unfaked=NOT_FOUND,
        internal=ErrorKind(500, "API_ERROR", "INTERNAL_SERVER_ERROR"),
    ),
    max_body_bytes=2**20,
    dialect=SquareDialect,
    pending_state="PENDING",
    assumed=(
        "A key lasts 24 hours; Square states no period.",
        "Payments and refunds have separate keys, and a payment's key has at most 45 characters as a refund's does.",
        "A changed payload gets status 400, and a decline uses up its key, as users report.",
        "A duplicate in flight gets 409 `CONFLICT`.",
        "A retry after a 500 gets the true reply.",
        "A cancel by key frees the key and the card token, and is refused for a completed payment.",
        "Completing or cancelling a payment a second time succeeds and changes nothing.",
        "A decline has status 402.",
    ),
)
