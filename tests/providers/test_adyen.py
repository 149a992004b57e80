"""The adyen profile through Adyen's Python SDK."""

import json

import Adyen
import pytest
from Adyen.exceptions import AdyenError
from Adyen.util import is_valid_hmac_notification

from indoubt_providers import Provider, load_profile
from providers.plain import body_of, request, summaries

AMOUNT = {"value": 3011, "currency": "EUR"}
PAYMENT = {
    "amount": AMOUNT,
    "merchantAccount": "Shop",
    "reference": "order-7",
    "paymentMethod": {"type": "scheme", "storedPaymentMethodId": "8415"},
    "returnUrl": "https://example.com/back",
}
HELD = PAYMENT | {"additionalData": {"manualCapture": "true"}}
CHANGE = {"merchantAccount": "Shop", "amount": AMOUNT}
DAY = 24 * 3600


@pytest.fixture
def fake():
    return Provider(load_profile("adyen"), webhooks=True)


@pytest.fixture
def checkout(fake, serving):
    checkout = Adyen.Adyen(xapikey=fake.profile.api_key, platform="test").checkout
    checkout.payments_api.baseUrl = checkout.modifications_api.baseUrl = f"{serving(fake)}/v72"
    return checkout


def events(outcome):
    return [(notice.type, notice.payload["success"]) for notice in outcome.notices]


def test_a_key_gives_the_first_response_for_a_week_whatever_the_payload(fake, checkout):
    first = checkout.payments_api.payments(PAYMENT, idempotency_key="k")
    assert (first.message["resultCode"], first.message["merchantReference"]) == ("Authorised", "order-7")
    fake.clock.advance(6 * DAY)
    changed = checkout.payments_api.payments(PAYMENT | {"reference": "other"}, idempotency_key="k")
    assert changed.message == first.message
    assert summaries(fake) == [("charge", "30.11 EUR")]
    fake.clock.advance(DAY)
    assert checkout.payments_api.payments(PAYMENT, idempotency_key="k").psp != first.psp
    chosen = {"amount": "3011", "currency": "EUR", "reference": "order-7", "merchantAccount": "Shop"}
    assert [effect.values for effect in fake.ledger.effects] == [chosen, chosen]


def test_a_duplicate_in_flight_is_a_transient_error(fake, checkout):
    held = fake.begin(request("POST /v72/payments", PAYMENT, "k"))
    with pytest.raises(AdyenError) as refused:
        checkout.payments_api.payments(PAYMENT, idempotency_key="k")
    assert (refused.value.status_code, refused.value.error_code) == (409, "704")
    headers = fake.handle(request("POST /v72/payments", PAYMENT, "k")).reply.headers
    assert (headers["transient-error"], headers["idempotency-key"]) == ("true", "k")
    assert len(held.finish().effects) == 1


@pytest.mark.parametrize(
    "card",
    [
        {"paymentMethod": {"type": "scheme", "holderName": "NOT_ENOUGH_BALANCE"}},
        {"additionalData": {"RequestedTestAcquirerResponseCode": 12}},
    ],
)
def test_a_refusal_is_a_200_and_no_effect(fake, checkout, card):
    result = checkout.payments_api.payments(PAYMENT | card)
    assert (result.status_code, result.message["resultCode"]) == (200, "Refused")
    assert (result.message["refusalReason"], summaries(fake)) == ("Not enough balance", [])


def test_a_missing_field_leaves_the_key_free(fake, checkout):
    with pytest.raises(AdyenError) as refused:
        checkout.payments_api.payments(PAYMENT | {"reference": ""}, idempotency_key="k")
    assert refused.value.status_code == 422
    assert checkout.payments_api.payments(PAYMENT, idempotency_key="k").message["resultCode"] == "Authorised"


def test_captures_and_refunds_are_all_received_but_stop_at_the_amount(fake, checkout):
    psp, changes = checkout.payments_api.payments(HELD).psp, checkout.modifications_api
    for change in (changes.capture_authorised_payment, changes.refund_captured_payment):
        for _ in range(2):
            result = change(CHANGE, psp)
            assert (result.status_code, result.message["status"]) == (201, "received")
    assert [kind for kind, _ in summaries(fake)] == ["authorization", "charge", "refund"]
    assert [effect.provisional for effect in fake.ledger.effects] == [True, False, False]


def test_capturing_what_was_captured_at_once_is_no_second_charge(fake, checkout):
    capture = request(f"POST /payments/{checkout.payments_api.payments(PAYMENT).psp}/captures", CHANGE)
    assert fake.read(capture).effect is None
    assert events(fake.handle(capture)) == [("CAPTURE", "true")]
    assert summaries(fake) == [("charge", "30.11 EUR")]


@pytest.mark.parametrize("by_reference", [True, False])
def test_a_cancelled_payment_cannot_be_captured(fake, checkout, by_reference):
    account, changes = {"merchantAccount": "ShopManual"}, checkout.modifications_api
    psp = checkout.payments_api.payments(PAYMENT | account).psp
    if by_reference:
        changes.cancel_authorised_payment(account | {"paymentReference": "order-7"})
    else:
        changes.cancel_authorised_payment_by_psp_reference(account, psp)
    assert events(fake.handle(request(f"POST /payments/{psp}/captures", CHANGE))) == [("CAPTURE", "false")]
    assert summaries(fake) == [("authorization", "30.11 EUR")]


@pytest.mark.parametrize(
    ("payment", "wait", "success"),
    [(HELD, 0, "true"), (HELD, DAY, "false"), (PAYMENT, 0, "false"), (HELD | {"reference": "other"}, 0, "false")],
)
def test_only_the_webhook_tells_whether_a_technical_cancel_worked(fake, payment, wait, success):
    fake.handle(request("POST /checkout/v71/payments", payment))
    fake.clock.advance(wait)
    outcome = fake.handle(request("POST /v71/cancels", {"merchantAccount": "Shop", "paymentReference": "order-7"}))
    assert (body_of(outcome)["status"], events(outcome)) == ("received", [("TECHNICAL_CANCEL", success)])
    assert outcome.released == ((fake.ledger.effects[0].id,) if success == "true" else ())


@pytest.mark.parametrize(("payment", "kinds"), [(PAYMENT, ["charge", "refund"]), (HELD, ["authorization"])])
def test_a_reversal_refunds_or_cancels(fake, checkout, payment, kinds):
    psp = checkout.payments_api.payments(payment).psp
    for _ in range(2):
        checkout.modifications_api.refund_or_cancel_payment({"merchantAccount": "Shop"}, psp)
    assert [kind for kind, _ in summaries(fake)] == kinds


def test_a_payment_from_the_callers_fixtures_can_be_refunded_twice(fake, checkout):
    for _ in range(2):
        checkout.modifications_api.refund_captured_payment(CHANGE, "FIXTURE1")
    assert summaries(fake) == [("refund", "30.11 EUR")] * 2


def test_the_sdk_verifies_notifications(fake):
    paid = fake.handle(request("POST /v72/payments", PAYMENT | {"reference": "süß:7", "metadata": {"order": "7"}}))
    refunded = fake.handle(request(f"POST /v72/payments/{paid.issued[0]}/refunds", CHANGE))
    assert events(paid) + events(refunded) == [("AUTHORISATION", "true"), ("REFUND", "true")]
    assert paid.notices[0].payload["additionalData"] == {"metadata.order": "7"}
    for notice in (*paid.notices, *refunded.notices):
        body = fake.sign(notice, "http://127.0.0.1/hook").body
        assert is_valid_hmac_notification(json.loads(body), fake.profile.webhook_secret)
        assert not is_valid_hmac_notification(json.loads(body.replace(b": 3011", b": 1")), fake.profile.webhook_secret)
