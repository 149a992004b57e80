"""The paypal profile through PayPal's Python SDK."""

import json

import pytest
from paypalserversdk.configuration import Configuration, Environment, Server
from paypalserversdk.exceptions.api_exception import ApiException
from paypalserversdk.http.auth.o_auth_2 import ClientCredentialsAuthCredentials
from paypalserversdk.paypal_serversdk_client import PaypalServersdkClient

from indoubt_providers import Provider, load_profile
from providers.plain import body_of, request, summaries

AMOUNT = {"currency_code": "USD", "value": "30.11"}
PART = {"amount": AMOUNT | {"value": "10"}}
CARD = {"payment_source": {"card": {"vault_id": "card7"}}}
HOUR, LAG = 3600, 600


def order(intent="CAPTURE", **unit):
    return {"intent": intent, "purchase_units": [{"amount": AMOUNT, **unit}]}


@pytest.fixture
def fake():
    return Provider(load_profile("paypal"), lag=LAG, webhooks=True)


@pytest.fixture
def paypal(fake, serving, monkeypatch):
    # The SDK has no setting for its base URL.
    monkeypatch.setattr(Configuration, "environments", {Environment.SANDBOX: {Server.DEFAULT: serving(fake)}})
    credentials = ClientCredentialsAuthCredentials(fake.profile.api_key, "secret")
    return PaypalServersdkClient(client_credentials_auth_credentials=credentials, environment=Environment.SANDBOX)


def refusal(call, **options):
    with pytest.raises(ApiException) as refused:
        call(options)
    return refused.value.response_code, json.loads(refused.value.response.text)["details"][0]["issue"]


def created(paypal, body):
    return paypal.orders.create_order({"body": body}).body.id


def captured(paypal, body):
    return paypal.orders.capture_order({"id": created(paypal, body)}).body.purchase_units[0].payments.captures[0]


def authorized(paypal):
    reply = paypal.orders.authorize_order({"id": created(paypal, order("AUTHORIZE", invoice_id="i1"))})
    return reply.body.purchase_units[0].payments.authorizations[0].id


def test_an_order_is_approved_at_once_and_a_replay_shows_its_latest_state(fake, paypal):
    creation = {"body": order(custom_id="o7"), "paypal_request_id": "k"}
    first = paypal.orders.create_order(creation)
    assert (first.status_code, first.body.status, summaries(fake)) == (201, "CREATED", [])
    assert "approve" in [link.rel for link in first.body.links]
    assert paypal.orders.get_order({"id": first.body.id}).body.status == "APPROVED"

    capture = {"id": first.body.id, "paypal_request_id": "k"}
    assert [paypal.orders.capture_order(capture).status_code for _ in range(2)] == [201, 200]
    replay = paypal.orders.create_order(creation)
    assert (replay.status_code, replay.body.id, replay.body.status) == (200, first.body.id, "COMPLETED")
    assert refusal(paypal.orders.capture_order, id=first.body.id) == (422, "ORDER_ALREADY_CAPTURED")
    [effect] = fake.ledger.effects
    assert effect.values == {"amount": "30.11", "currency": "USD", "custom_id": "o7", "reference_id": "default"}


def test_an_order_key_lasts_six_hours_and_a_refund_key_45_days(fake, paypal):
    payment = {"body": order() | CARD, "paypal_request_id": "k"}
    capture = paypal.orders.create_order(payment).body.purchase_units[0].payments.captures[0]
    refund = {"capture_id": capture.id, "body": PART, "paypal_request_id": "k"}
    paypal.payments.refund_captured_payment(refund)
    for hours, kinds in ((5, []), (1, ["charge"]), (45 * 24, ["charge", "refund"])):
        before = len(fake.ledger.effects)
        fake.clock.advance(hours * HOUR)
        paypal.orders.create_order(payment)
        assert paypal.payments.refund_captured_payment(refund).status_code == 201
        assert [kind for kind, _ in summaries(fake)[before:]] == kinds


def test_a_window_set_for_the_run_holds_on_every_route():
    fake = Provider(load_profile("paypal"), window=60)
    for _ in range(2):
        fake.handle(request("POST /v2/payments/captures/FIXTURE/refund", PART, **{"paypal-request-id": "k"}))
        fake.clock.advance(60)
    assert summaries(fake) == [("refund", "10.00 USD")] * 2


def test_an_order_paid_at_once_needs_a_key_that_is_not_in_flight(fake, paypal):
    create, body = paypal.orders.create_order, order() | CARD
    assert refusal(create, body=body) == (400, "PAYPAL_REQUEST_ID_REQUIRED")
    held = fake.begin(request("POST /v2/checkout/orders", body, **{"paypal-request-id": "k"}))
    assert refusal(create, body=body, paypal_request_id="k") == (409, "PREVIOUS_REQUEST_IN_PROGRESS")
    assert held.finish().effects[0].kind == "charge"


def test_an_invoice_id_stops_a_second_payment_and_a_second_refund(fake, paypal):
    capture = captured(paypal, order(invoice_id="i1"))
    second = created(paypal, order(invoice_id="i1"))
    assert refusal(paypal.orders.capture_order, id=second) == (422, "DUPLICATE_INVOICE_ID")
    refund = {"capture_id": capture.id, "body": PART | {"invoice_id": "i1"}}
    paypal.payments.refund_captured_payment(refund)
    assert refusal(paypal.payments.refund_captured_payment, **refund) == (422, "DUPLICATE_INVOICE_ID")
    assert summaries(fake) == [("charge", "30.11 USD"), ("refund", "10.00 USD")]


def test_declines(fake, paypal):
    mock = json.dumps({"mock_application_codes": "INSTRUMENT_DECLINED"})
    capture = {"id": created(paypal, order()), "paypal_request_id": "k"}
    assert refusal(paypal.orders.capture_order, **capture, paypal_mock_response=mock) == (422, "INSTRUMENT_DECLINED")
    body = order() | {"payment_source": {"card": {"name": "CCREJECT-REFUSED"}}}
    declined = paypal.orders.create_order({"body": body, "paypal_request_id": "k"}).body
    assert (declined.purchase_units[0].payments.captures[0].status, summaries(fake)) == ("DECLINED", [])
    assert paypal.orders.capture_order(capture).status_code == 201


def test_an_authorization_is_captured_in_parts_and_refunded(fake, paypal):
    payments, held = paypal.payments, {"authorization_id": authorized(paypal)}
    part = held | {"body": PART | {"invoice_id": "i1"}, "paypal_request_id": "k"}
    capture = {"capture_id": payments.capture_authorized_payment(part).body.id}
    assert payments.get_authorized_payment(held).body.status == "PARTIALLY_CAPTURED"
    assert refusal(payments.capture_authorized_payment, **held, body={}) == (422, "MAX_CAPTURE_AMOUNT_EXCEEDED")
    too_much = {"amount": AMOUNT}
    assert refusal(payments.refund_captured_payment, **capture, body=too_much) == (422, "REFUND_AMOUNT_EXCEEDED")
    refund = payments.refund_captured_payment(capture).body
    assert payments.get_refund({"refund_id": refund.id}).body.amount.value == "10.00"
    assert refusal(payments.refund_captured_payment, **capture) == (422, "CAPTURE_FULLY_REFUNDED")
    replay = payments.capture_authorized_payment(part)
    assert (replay.status_code, replay.body.status) == (201, "REFUNDED")
    assert summaries(fake) == [("authorization", "30.11 USD"), ("charge", "10.00 USD"), ("refund", "10.00 USD")]


def test_a_void_names_the_ledger_entry_that_it_releases(fake, paypal):
    outcome = fake.handle(request(f"POST /v2/payments/authorizations/{authorized(paypal)}/void", {}))
    assert outcome.released == (fake.ledger.effects[0].id,)


def test_a_voided_authorization_cannot_be_captured(paypal):
    held = {"authorization_id": authorized(paypal)}
    assert [paypal.payments.void_payment(held | {"paypal_request_id": "k"}).status_code for _ in range(2)] == [204, 204]
    assert refusal(paypal.payments.void_payment, **held) == (422, "PREVIOUSLY_VOIDED")
    assert refusal(paypal.payments.capture_authorized_payment, **held) == (422, "AUTHORIZATION_VOIDED")


def test_an_order_made_in_the_browser_can_be_captured_but_a_lookup_invents_none(fake, paypal):
    assert fake.handle(request("GET /v2/checkout/orders/BROWSER1")).empty
    assert paypal.orders.capture_order({"id": "BROWSER1"}).body.status == "COMPLETED"
    assert summaries(fake) == [("charge", "10.00 USD")]


def test_transaction_search_lags(fake, paypal):
    capture = captured(paypal, order(invoice_id="i1", custom_id="o7"))
    assert paypal.payments.get_captured_payment({"capture_id": capture.id}).body.status == "COMPLETED"
    assert fake.handle(request("GET /v1/reporting/transactions")).empty
    fake.clock.advance(LAG)
    period = {"start_date": capture.create_time, "end_date": "2999-01-01T00:00:00+0100"}
    [found] = paypal.transaction_search.search_transactions(period).body.transaction_details
    info = found.transaction_info
    assert (info.transaction_id, info.invoice_id, info.custom_field) == (capture.id, "i1", "o7")
    assert fake.handle(request("GET /v1/reporting/transactions?transaction_id=other")).empty


def test_a_token_request_is_neither_effect_nor_lookup(fake):
    reading = fake.read(request("POST /v1/oauth2/token", "grant_type=client_credentials"))
    assert (reading.route, reading.effect, reading.lookup) == ("POST /v1/oauth2/token", None, False)


def test_the_verification_route_accepts_only_what_was_signed(fake):
    paid = fake.handle(request("POST /v2/checkout/orders", order() | CARD, **{"paypal-request-id": "k"}))
    refunded = fake.handle(request(f"POST /v2/payments/captures/{paid.effects[0].id}/refund"))
    notices = paid.notices + refunded.notices
    assert [notice.type for notice in notices] == ["PAYMENT.CAPTURE.COMPLETED", "PAYMENT.CAPTURE.REFUNDED"]
    assert notices[0].payload["resource"]["status"] == "COMPLETED"

    callback = fake.sign(notices[0], "http://127.0.0.1/hook")
    fields = {name.removeprefix("paypal-").replace("-", "_"): value for name, value in callback.headers.items()}
    fields |= {"webhook_id": fake.profile.webhook_secret, "webhook_event": json.loads(callback.body)}
    verdicts = [
        body_of(fake.handle(request("POST /v1/notifications/verify-webhook-signature", fields | change)))
        for change in ({}, {"webhook_id": "other"}, {"webhook_event": dict(notices[1].payload)})
    ]
    assert [verdict["verification_status"] for verdict in verdicts] == ["SUCCESS", "FAILURE", "FAILURE"]
