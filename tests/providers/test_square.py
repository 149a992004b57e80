"""The square profile through Square's Python SDK."""

import json

import pytest
from square import Square
from square.core.api_error import ApiError
from square.utils.webhooks_helper import verify_signature

from indoubt_providers import Provider, load_profile
from providers.plain import body_of, request, summaries

MONEY = {"amount": 3011, "currency": "USD"}
PAYMENT = {"source_id": "cnon:card-nonce-ok", "idempotency_key": "k", "amount_money": MONEY, "reference_id": "o7"}
LAG = 600


@pytest.fixture
def fake():
    return Provider(load_profile("square"), lag=LAG, webhooks=True)


@pytest.fixture
def square(fake, serving):
    return Square(base_url=serving(fake), token=fake.profile.api_key)


def refusal(call, *args, **params):
    with pytest.raises(ApiError) as refused:
        call(*args, **params, request_options={"max_retries": 0})
    return refused.value.status_code, refused.value.errors[0].code


def test_the_key_in_the_body_replays_the_first_response_for_a_day(fake, square):
    first = square.payments.create(**PAYMENT, autocomplete=False).payment
    square.payments.complete(first.id)
    assert square.payments.create(**PAYMENT, autocomplete=False).payment == first
    assert (first.status, square.payments.get(first.id).payment.status) == ("APPROVED", "COMPLETED")
    assert summaries(fake) == [("authorization", "30.11 USD"), ("charge", "30.11 USD")]
    assert fake.ledger.effects[1].values == {"amount": "3011", "currency": "USD", "reference_id": "o7"}
    fake.clock.advance(24 * 3600)
    assert square.payments.create(**PAYMENT).payment.id != first.id


def test_what_is_wrong_with_a_key(fake, square):
    create = square.payments.create
    assert refusal(create, **PAYMENT | {"idempotency_key": ""}) == (400, "MISSING_REQUIRED_PARAMETER")
    assert refusal(create, **PAYMENT | {"idempotency_key": "k" * 46}) == (400, "VALUE_TOO_LONG")
    held = fake.begin(request("POST /v2/payments", PAYMENT))
    assert refusal(create, **PAYMENT) == (409, "CONFLICT")
    held.finish()
    assert refusal(create, **PAYMENT | {"reference_id": "o8"}) == (400, "IDEMPOTENCY_KEY_REUSED")
    assert [effect.key for effect in fake.ledger.effects] == ["k"]


def test_a_decline_uses_up_its_key(fake, square):
    declined = PAYMENT | {"source_id": "cnon:card-nonce-declined"}
    assert refusal(square.payments.create, **declined) == (402, "GENERIC_DECLINE")
    assert body_of(fake.handle(request("POST /v2/payments", declined)))["payment"]["status"] == "FAILED"
    assert refusal(square.payments.create, **PAYMENT) == (400, "IDEMPOTENCY_KEY_REUSED")
    assert summaries(fake) == []


def test_a_card_token_pays_once(square):
    payment = PAYMENT | {"source_id": "cnon:CBASE1"}
    square.payments.create(**payment)
    assert refusal(square.payments.create, **payment | {"idempotency_key": "k2"}) == (400, "CARD_TOKEN_USED")


def test_after_a_cancel_by_key_the_same_request_runs_again(square):
    payment = PAYMENT | {"source_id": "cnon:CBASE1", "autocomplete": False}
    assert square.payments.cancel_by_idempotency_key(idempotency_key="k").errors is None
    first = square.payments.create(**payment).payment
    square.payments.cancel_by_idempotency_key(idempotency_key="k")
    assert square.payments.cancel(first.id).payment.status == "CANCELED"
    assert refusal(square.payments.complete, first.id) == (400, "BAD_REQUEST")
    second = square.payments.create(**payment).payment
    assert second.id != first.id
    square.payments.complete(second.id)
    assert refusal(square.payments.cancel_by_idempotency_key, idempotency_key="k") == (400, "BAD_REQUEST")


def test_refunds_have_their_own_keys_and_stop_at_the_total(fake, square):
    id = square.payments.create(**PAYMENT, tip_money=MONEY | {"amount": 100}).payment.id
    refund = {"idempotency_key": "k", "payment_id": id, "amount_money": MONEY}
    first = square.refunds.refund_payment(**refund).refund
    assert square.refunds.refund_payment(**refund).refund == first
    assert (first.status, square.refunds.get(first.id).refund.status) == ("PENDING", "COMPLETED")
    again = refund | {"idempotency_key": "k2"}
    assert refusal(square.refunds.refund_payment, **again) == (400, "REFUND_AMOUNT_INVALID")
    assert square.payments.get(id).payment.refund_ids == [first.id]
    assert summaries(fake) == [("charge", "31.11 USD"), ("refund", "30.11 USD")]
    fake.clock.advance(LAG)
    assert [one.id for one in square.refunds.list()] == [first.id]


def test_a_list_lags_and_pages(fake, square):
    ids = [square.payments.create(**PAYMENT | {"idempotency_key": key}, autocomplete=False).payment.id for key in "abc"]
    listing = request("GET /v2/payments")
    assert (list(square.payments.list()), fake.read(listing).lookup, fake.handle(listing).empty) == ([], True, True)
    fake.clock.advance(LAG)
    square.payments.complete(ids[0])
    assert [(one.id, one.status) for one in square.payments.list(limit=2)] == [(id, "APPROVED") for id in ids[::-1]]
    assert [one.id for one in square.payments.list(limit=1, sort_order="ASC", total=3011)] == ids
    assert list(square.payments.list(total=1)) == list(square.payments.list(end_time="2020-01-01T00:00:00Z")) == []
    assert not fake.handle(listing).empty
    assert fake.handle(request("GET /v2/payments/unknown")).empty


def test_the_sdk_verifies_events(fake):
    paid = fake.handle(request("POST /v2/payments", PAYMENT))
    refund = {"idempotency_key": "r", "payment_id": paid.issued[0], "amount_money": MONEY}
    notices = paid.notices + fake.handle(request("POST /v2/refunds", refund)).notices
    kinds = ["payment.created", "payment.updated", "refund.created", "refund.updated", "payment.updated"]
    callbacks = [fake.sign(notice, "http://127.0.0.1/hook") for notice in notices]
    assert [json.loads(callback.body)["type"] for callback in callbacks] == kinds
    assert notices[2].payload["data"]["object"]["refund"]["status"] == "PENDING"
    for callback in callbacks:
        signed = {
            "request_body": callback.body.decode(),
            "signature_header": callback.headers["x-square-hmacsha256-signature"],
            "signature_key": fake.profile.webhook_secret,
        }
        assert verify_signature(**signed, notification_url="http://127.0.0.1/hook")
        assert not verify_signature(**signed, notification_url="http://127.0.0.1/other")
