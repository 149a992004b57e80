"""Adyen's Checkout API."""

from ...errors import CommonErrors, ErrorKind
from ...keys import KeyRules
from ...profile import Profile
from .dialect import IN_PROGRESS, AdyenDialect

_API_KEY = "adyen_test_indoubt"
_UNAUTHORIZED = ErrorKind(401, "security", "000")

PROFILE = Profile(
    name="adyen",
    hosts=("checkout-test.adyen.com", "*-checkout-live.adyenpayments.com"),
    window=7 * 24 * 3600.0,
    api_key=_API_KEY,
    webhook_secret=b"indoubt-test-hmac-key-0000000000".hex().upper(),
    auth_headers={"X-API-Key": _API_KEY},
    live_credential=None,  # test and live keys look alike
    keys=KeyRules(
        max_length=64,
        changed_payload="replayed",
        invalid_key_error=ErrorKind(422, "validation", "702"),
        changed_payload_error=ErrorKind(422, "validation", "702"),
        in_flight_error=ErrorKind(409, "validation", IN_PROGRESS),
    ),
    errors=CommonErrors(
        no_credential=_UNAUTHORIZED,
        live_credential=_UNAUTHORIZED,
        malformed=ErrorKind(400, "validation", "702"),
        oversized=ErrorKind(413, "validation", "702"),
        unfaked=ErrorKind(404, "validation", "000"),
        internal=ErrorKind(500, "internal", "903"),
    ),
    max_body_bytes=2**20,
    dialect=AdyenDialect,
    pending_state="Received",
    assumed=(
        "A key lasts 7 days, the least that is reported; an older Adyen page says 31.",
        "A changed payload, or another endpoint, gets the first response.",
        "A duplicate in flight gets 409, code 704 and `transient-error: true`, as users report.",
        "An error does not use up a key, and a retry after a 500 gets the true reply.",
        "A cancel by reference reaches the latest payment with that reference, for 24 hours.",
        "Validation error codes and the reasons of failed modifications.",
    ),
)
