"""PayPal's Orders v2 and Payments v2 APIs."""

from ...errors import CommonErrors, ErrorKind
from ...keys import KeyRules
from ...profile import Profile
from . import orders, payments
from .dialect import PayPalDialect

_API_KEY = "paypal_test_indoubt"
_UNAUTHORIZED = ErrorKind(401, "AUTHENTICATION_FAILURE")
_PAYMENTS_WINDOW = 45 * 24 * 3600.0

PROFILE = Profile(
    name="paypal",
    hosts=("api-m.paypal.com", "api-m.sandbox.paypal.com", "api.paypal.com", "api.sandbox.paypal.com"),
    window=6 * 3600.0,
    api_key=_API_KEY,
    webhook_secret="INDOUBTWEBHOOK001",  # PayPal has no secret: this is the webhook's id
    auth_headers={"Authorization": f"Bearer {_API_KEY}"},
    live_credential=None,  # sandbox and live credentials look alike
    keys=KeyRules(
        header="paypal-request-id",
        routes=frozenset(route.name for route in (*orders.ROUTES, *payments.ROUTES) if route.name.startswith("POST")),
        route_windows={route.name: _PAYMENTS_WINDOW for route in payments.ROUTES if route.name.startswith("POST")},
        max_length=108,
        scope="route",
        changed_payload="replayed",
        invalid_key_error=ErrorKind(400, "INVALID_REQUEST", "INVALID_STRING_LENGTH"),
        changed_payload_error=ErrorKind(422, "UNPROCESSABLE_ENTITY", "DUPLICATE_REQUEST_ID"),
        in_flight_error=ErrorKind(409, "RESOURCE_CONFLICT", "PREVIOUS_REQUEST_IN_PROGRESS"),
    ),
    errors=CommonErrors(
        no_credential=_UNAUTHORIZED,
        live_credential=_UNAUTHORIZED,
        malformed=ErrorKind(400, "INVALID_REQUEST", "MALFORMED_REQUEST_JSON"),
        oversized=ErrorKind(413, "INVALID_REQUEST"),
        unfaked=ErrorKind(404, "RESOURCE_NOT_FOUND"),
        internal=ErrorKind(500, "INTERNAL_SERVER_ERROR"),
    ),
    max_body_bytes=2**20,
    dialect=PayPalDialect,
    pending_state="PENDING",
    assumed=(
        "Each kind of call has its own keys, and all have the 108 characters of Orders.",
        "A changed payload gets the latest state of the first request's object.",
        "Every duplicate in flight gets the 409 that is documented for refunds.",
        "An error does not use up a key, and a retry after a 500 gets the true reply.",
        "A replayed refund is 201 again, as a replayed capture of an authorization is.",
        "An invoice id is checked when money moves, apart for orders, later captures and refunds.",
        "A card whose name starts with `CCREJECT-` is declined.",
    ),
)
