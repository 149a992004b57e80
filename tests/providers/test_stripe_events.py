import time

import pytest
import stripe

from indoubt_providers import Provider, load_profile
from providers.plain import CHARGE, body_of, request

PAYMENT = f"{CHARGE}&confirm=true"
DECLINED = "payment_method=pm_card_chargeDeclined"


@pytest.fixture
def provider():
    return Provider(load_profile("stripe"), webhooks=True)


def types(outcome):
    return " ".join(notice.type for notice in outcome.notices).replace("payment_intent", "pi")


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("charges", CHARGE, "charge.succeeded"),
        ("charges", f"{CHARGE}&{DECLINED}", "charge.failed"),
        ("charges", "amount=x", ""),
        ("charges/ch_fixture/capture", "", "charge.captured"),
        ("payment_intents", CHARGE, "pi.created"),
        ("payment_intents", PAYMENT, "pi.created charge.succeeded pi.succeeded"),
        ("payment_intents", f"{PAYMENT}&{DECLINED}", "pi.created charge.failed pi.payment_failed"),
        (
            "payment_intents",
            f"{PAYMENT}&capture_method=manual",
            "pi.created charge.succeeded pi.amount_capturable_updated",
        ),
        ("payment_intents", f"{PAYMENT}&payment_method=tok_authenticationRequired", "pi.created pi.requires_action"),
        ("payment_intents/pi_fixture/capture", "", "charge.captured pi.succeeded"),
        ("payment_intents/pi_fixture/cancel", "", "pi.canceled"),
        ("refunds", "payment_intent=pi_fixture", "refund.created charge.refunded"),
        ("invoices", "customer=cus_1", "invoice.created"),
        ("invoices/in_1/void", "", "invoice.voided"),
        ("invoices/in_1/pay", "paid_out_of_band=true", "invoice.paid"),
        ("invoices/in_1/pay", "", "pi.created charge.succeeded pi.succeeded invoice.paid invoice.payment_succeeded"),
        ("invoices/in_1/pay", DECLINED, "pi.created charge.failed pi.payment_failed invoice.payment_failed"),
    ],
)
def test_what_a_request_announces(provider, path, body, expected):
    assert types(provider.handle(request(f"POST /v1/{path}", body))) == expected


def test_an_invoice_for_nothing_is_paid_once(provider):
    invoice = body_of(provider.handle(request("POST /v1/invoices", "customer=cus_1")))
    assert types(provider.handle(request(f"POST /v1/invoices/{invoice['id']}/pay"))) == "invoice.finalized invoice.paid"


def test_a_replay_announces_nothing_and_a_500_after_the_work_still_does(provider):
    charge = request("POST /v1/charges", CHARGE, key="k")
    assert types(provider.handle(charge, server_error=True)) == "charge.succeeded"
    assert types(provider.handle(charge)) == ""


def test_the_sdk_verifies_an_event_that_names_its_request_and_shows_the_object_as_it_was(provider):
    outcome = provider.handle(request("POST /v1/payment_intents", PAYMENT, key="k", **{"stripe-version": "2020-08-27"}))
    provider.clock.advance(3600)
    callback = provider.sign(outcome.notices[0], "http://127.0.0.1/hook")
    signature = callback.headers["stripe-signature"]

    event = stripe.Webhook.construct_event(callback.body, signature, provider.profile.webhook_secret)
    assert (event.request.id, event.request.idempotency_key) == (outcome.reply.headers["request-id"], "k")
    assert event.api_version == "2020-08-27"
    assert (event.data.object.id, event.data.object.status) == (body_of(outcome)["id"], "requires_payment_method")
    with pytest.raises(stripe.SignatureVerificationError):
        stripe.Webhook.construct_event(callback.body, signature, "whsec_other")


def test_events_are_listed_with_no_webhook(fake_stripe):
    intent = stripe.PaymentIntent.create(amount=500, currency="usd", confirm=True, idempotency_key="k")
    fake_stripe.clock.advance(3600)
    stripe.Refund.create(payment_intent=intent.id)

    def listed(**filters):
        return [event.type for event in stripe.Event.list(limit=1, **filters).auto_paging_iter()]

    assert listed(type="charge.*") == ["charge.refunded", "charge.succeeded"]
    assert listed(types=["refund.created", "payment_intent.created"]) == ["refund.created", "payment_intent.created"]
    assert listed(created={"gt": int(time.time()) + 1800}) == ["charge.refunded", "refund.created"]
    (paid,) = stripe.Event.list(type="charge.succeeded").data
    assert (paid.request.idempotency_key, paid.data.object.refunded) == ("k", False)
    assert stripe.Event.retrieve(paid.id).to_dict() == paid.to_dict()
    with pytest.raises(stripe.InvalidRequestError, match="No such event"):
        stripe.Event.retrieve("evt_none")
