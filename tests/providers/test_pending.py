"""A payment that is steered: declined by the provider itself, or pending and then decided."""

import json

import pytest

from indoubt_providers import Course, Provider, Request, load_profile

PAYPAL_ORDER = {
    "intent": "CAPTURE",
    "purchase_units": [{"amount": {"currency_code": "USD", "value": "30.11"}}],
    "payment_source": {"card": {"name": "A Buyer"}},
}
ADYEN_PAYMENT = {
    "merchantAccount": "Shop",
    "reference": "order-1",
    "amount": {"value": 3011, "currency": "USD"},
    "paymentMethod": {"type": "scheme"},
}
SQUARE_PAYMENT = {"source_id": "s", "idempotency_key": "k", "amount_money": {"amount": 3011, "currency": "USD"}}
STRIPE_PAYMENT = {"amount": 3011, "currency": "usd"}

# The request; the state in an object; a lookup of it; then its state and last notice when pending, paid and failed.
WAYS = {
    "stripe intent": (
        ("/v1/payment_intents", STRIPE_PAYMENT | {"confirm": True}),
        lambda body: body["status"],
        lambda body: f"/v1/payment_intents/{body['id']}",
        ("processing", "succeeded", "requires_payment_method"),
        ("payment_intent.processing", "payment_intent.succeeded", "payment_intent.payment_failed"),
    ),
    "stripe charge": (
        ("/v1/charges", STRIPE_PAYMENT),
        lambda body: body["status"],
        lambda body: f"/v1/charges/{body['id']}",
        ("pending", "succeeded", "failed"),
        ("charge.pending", "charge.succeeded", "charge.failed"),
    ),
    "stripe invoice": (
        ("/v1/invoices/in_1/pay", {}),
        lambda body: body["status"],
        lambda body: "/v1/invoices/in_1",
        ("open", "paid", "open"),
        ("payment_intent.processing", "invoice.payment_succeeded", "invoice.payment_failed"),
    ),
    "square": (
        ("/v2/payments", SQUARE_PAYMENT),
        lambda body: body["payment"]["status"],
        lambda body: f"/v2/payments/{body['payment']['id']}",
        ("PENDING", "COMPLETED", "FAILED"),
        ("payment.created", "payment.updated", "payment.updated"),
    ),
    "paypal": (
        ("/v2/checkout/orders", PAYPAL_ORDER),
        lambda body: body["purchase_units"][0]["payments"]["captures"][0]["status"],
        lambda body: f"/v2/checkout/orders/{body['id']}",
        ("PENDING", "COMPLETED", "DECLINED"),
        ("PAYMENT.CAPTURE.PENDING", "PAYMENT.CAPTURE.COMPLETED", "PAYMENT.CAPTURE.DECLINED"),
    ),
}


def request(provider, target, body=None):
    headers = {name.lower(): value for name, value in provider.profile.auth_headers.items()}
    if body is None:
        return Request("GET", target, headers)
    return Request("POST", target, headers | {"paypal-request-id": "k"}, json.dumps(body).encode())


def steered(way, course, payment):
    provider = Provider(load_profile(way.split()[0]), webhooks=True)
    return provider, provider.steer(request(provider, *payment), course)


@pytest.mark.parametrize("succeeds", [True, False])
@pytest.mark.parametrize("way", WAYS)
def test_a_pending_payment_shows_in_lookups_and_ends_once(way, succeeds):
    payment, state_of, lookup, states, notices = WAYS[way]
    provider, began = steered(way, Course.PENDING, payment)
    body = json.loads(began.reply.body)

    def looked_up():
        return state_of(json.loads(provider.handle(request(provider, lookup(body))).reply.body))

    assert (began.reply.status < 300, state_of(body), looked_up()) == (True, states[0], states[0])
    assert (began.notices[-1].type, provider.ledger.effects) == (notices[0], [])
    ended, end = began.finish(succeeds), 1 if succeeds else 2
    assert (looked_up(), ended.notices[-1].type) == (states[end], notices[end])
    assert began.finish(not succeeds).notices == ()
    assert [effect.kind for effect in provider.ledger.effects] == ["charge"] * succeeds


@pytest.mark.parametrize("succeeds", [True, False])
def test_adyen_tells_the_end_only_by_webhook(succeeds):
    provider, began = steered("adyen", Course.PENDING, ("/v71/payments", ADYEN_PAYMENT))
    body = json.loads(began.reply.body)
    assert (body["resultCode"], began.notices, began.effects) == ("Received", (), ())
    (notice,) = began.finish(succeeds).notices
    assert (notice.payload["pspReference"], notice.payload["success"]) == (body["pspReference"], json.dumps(succeeds))
    assert len(provider.ledger.effects) == succeeds


@pytest.mark.parametrize(
    ("way", "payment", "failure"),
    [
        ("stripe", WAYS["stripe intent"][0], '"payment_intent.payment_failed"'),
        ("square", WAYS["square"][0], '"FAILED"'),
        ("paypal", WAYS["paypal"][0], '"PAYMENT.CAPTURE.DECLINED"'),
        ("adyen", ("/v71/payments", ADYEN_PAYMENT), '"success": "false"'),
    ],
)
def test_a_declined_payment_has_its_notice_and_no_effect(way, payment, failure):
    provider, outcome = steered(way, Course.DECLINED, payment)
    assert failure in json.dumps(outcome.notices[-1].payload)
    assert (provider.ledger.effects, outcome.finish) == ([], None)


def test_an_authorization_is_never_left_pending():
    held = STRIPE_PAYMENT | {"confirm": True, "capture_method": "manual"}
    _, outcome = steered("stripe", Course.PENDING, ("/v1/payment_intents", held))
    assert ([effect.kind for effect in outcome.effects], outcome.finish) == (["authorization"], None)
