import pytest
import stripe

from providers.plain import CHARGE, request, summaries

USD = {"amount": 3011, "currency": "usd"}


def refusal(call, *args, error=stripe.InvalidRequestError, **params):
    with pytest.raises(error) as caught:
        call(*args, **params)
    return caught.value


def test_an_effect_holds_what_was_chosen_on_earlier_calls_and_no_fresh_id(fake_stripe):
    intent = stripe.PaymentIntent.create(**USD, customer="cus_ann", metadata={"order": "o1", "draft": "1"})
    assert intent.status == "requires_payment_method"
    stripe.PaymentIntent.modify(intent.id, amount=4000, description="Boots", metadata={"draft": ""})
    assert fake_stripe.ledger.effects == []

    paid = stripe.PaymentIntent.confirm(intent.id, payment_method="pm_ann", expand=["latest_charge.customer"])

    assert (paid.status, paid.amount_received, paid.latest_charge.customer.id) == (
        "succeeded",
        4000,
        "cus_ann",
    )
    assert stripe.PaymentIntent.retrieve(intent.id).latest_charge == paid.latest_charge.id
    [effect] = fake_stripe.ledger.effects
    assert (effect.kind, effect.id, effect.summary) == ("charge", intent.id, "40.00 USD")
    assert effect.values == {
        "amount": "4000",
        "currency": "usd",
        "customer": "cus_ann",
        "payment_method": "pm_ann",
        "description": "Boots",
        "metadata[order]": "o1",
    }


def test_a_paid_intent_refuses_to_be_paid_changed_or_cancelled(fake_stripe):
    id = stripe.PaymentIntent.create(**USD, confirm=True).id
    errors = [
        refusal(stripe.PaymentIntent.confirm, id),
        refusal(stripe.PaymentIntent.capture, id),
        refusal(stripe.PaymentIntent.cancel, id),
        refusal(stripe.PaymentIntent.modify, id, amount=1),
    ]
    assert {error.code for error in errors} == {"payment_intent_unexpected_state"}
    assert errors[0].error.payment_intent.status == "succeeded"
    assert len(fake_stripe.ledger.effects) == 1


def test_manual_capture_is_a_provisional_effect_and_then_a_charge(fake_stripe):
    intent = stripe.PaymentIntent.create(**USD, confirm=True, capture_method="manual")
    assert (intent.status, intent.amount_capturable) == ("requires_capture", 3011)
    assert refusal(stripe.PaymentIntent.capture, intent.id, amount_to_capture=3012).code == "amount_too_large"
    assert stripe.PaymentIntent.capture(intent.id, amount_to_capture=3000).amount_received == 3000
    assert summaries(fake_stripe) == [("authorization", "30.11 USD"), ("charge", "30.00 USD")]
    assert [effect.provisional for effect in fake_stripe.ledger.effects] == [True, False]


def test_a_cancel_or_refund_names_the_ledger_entry_that_it_releases(fake_stripe):
    intent = stripe.PaymentIntent.create(**USD, payment_method="pm_card_visa", capture_method="manual", confirm=True)
    charge = stripe.Charge.create(**USD, source="tok_visa", capture=False)
    paths = (f"payment_intents/{intent.id}/cancel", f"charges/{charge.id}/refunds")
    released = [fake_stripe.handle(request(f"POST /v1/{path}")).released for path in paths]
    assert released == [(effect.id,) for effect in fake_stripe.ledger.effects]


def test_a_cancelled_authorization_cannot_be_captured(fake_stripe):
    intent = stripe.PaymentIntent.create(**USD, confirm=True, capture_method="manual")
    assert stripe.PaymentIntent.cancel(intent.id).status == "canceled"
    assert refusal(stripe.Charge.capture, intent.latest_charge).code == "charge_already_refunded"
    assert summaries(fake_stripe) == [("authorization", "30.11 USD")]


def test_a_direct_charge_is_captured_once(fake_stripe):
    charge = stripe.Charge.create(amount=500, currency="JPY", capture=False)
    assert (charge.captured, stripe.Charge.capture(charge.id).captured) == (False, True)
    assert refusal(stripe.Charge.capture, charge.id).code == "charge_already_captured"
    assert summaries(fake_stripe) == [("authorization", "500 JPY"), ("charge", "500 JPY")]


@pytest.mark.parametrize(
    ("card", "code", "reason"),
    [
        ("pm_card_visa_chargeDeclined", "card_declined", "generic_decline"),
        ("pm_card_chargeDeclinedInsufficientFunds", "card_declined", "insufficient_funds"),
        ("tok_chargeDeclinedExpiredCard", "expired_card", "expired_card"),
        ("pm_card_authenticationRequired", "authentication_required", "authentication_required"),
    ],
)
def test_a_decline_is_no_effect_and_another_card_can_pay(fake_stripe, card, code, reason):
    terms = {"confirm": True, "off_session": True, "payment_method": card}
    error = refusal(stripe.PaymentIntent.create, error=stripe.CardError, **USD, **terms).error
    assert (error.code, error.decline_code) == (code, reason)
    assert stripe.Charge.retrieve(error.charge).status == "failed"
    id = error.payment_intent.id
    refusal(stripe.PaymentIntent.confirm, id, error=stripe.CardError, off_session=True)
    refusal(stripe.Refund.create, charge=error.charge)
    assert fake_stripe.ledger.effects == []
    assert stripe.PaymentIntent.confirm(id, payment_method="pm_card_visa").status == "succeeded"


def test_a_card_that_needs_its_owner_waits_for_them(fake_stripe):
    intent = stripe.PaymentIntent.create(**USD, confirm=True, payment_method="pm_card_authenticationRequired")
    assert (intent.status, fake_stripe.ledger.effects) == ("requires_action", [])


def test_partial_refunds_add_up_to_the_charge_and_no_further(fake_stripe):
    intent = stripe.PaymentIntent.create(**USD, confirm=True)
    for _ in range(2):
        stripe.Refund.create(payment_intent=intent.id, amount=1000)
    assert refusal(stripe.Refund.create, payment_intent=intent.id, amount=1012).code == "amount_too_large"
    assert stripe.Refund.create(charge=intent.latest_charge).amount == 1011
    assert refusal(stripe.Refund.create, payment_intent=intent.id).code == "charge_already_refunded"

    charge = stripe.Charge.retrieve(intent.latest_charge, expand=["refunds"])
    assert (charge.refunded, charge.amount_refunded, len(charge.refunds.data)) == (True, 3011, 3)
    assert [refund.amount for refund in stripe.Refund.list(payment_intent=intent.id)] == [1011, 1000, 1000]
    assert [kind for kind, _ in summaries(fake_stripe)] == ["charge", "refund", "refund", "refund"]


@pytest.mark.parametrize("parent", [{"charge": "ch_fixture"}, {"payment_intent": "pi_fixture"}])
def test_a_payment_from_fixtures_can_be_refunded(fake_stripe, parent):
    for _ in range(2):
        stripe.Refund.create(**parent, amount=250_000)
    assert summaries(fake_stripe) == [("refund", "2500.00 USD")] * 2
    assert fake_stripe.ledger.effects[0].values == {"amount": "250000", "currency": "usd", **parent}


def test_a_payment_from_fixtures_can_be_captured_or_confirmed(fake_stripe):
    stripe.PaymentIntent.capture("pi_held", amount_to_capture=7000)
    stripe.PaymentIntent.confirm("pi_unpaid")
    stripe.Charge.capture("ch_held")
    assert summaries(fake_stripe) == [
        ("charge", "70.00 USD"),
        ("charge", "10.00 USD"),
        ("charge", "10.00 USD"),
    ]


def test_a_lookup_never_invents_a_payment(fake_stripe):
    for error in (refusal(stripe.PaymentIntent.retrieve, "pi_x"), refusal(stripe.Charge.retrieve, "ch_x")):
        assert (error.http_status, error.code) == (404, "resource_missing")


def test_the_client_class_and_its_keys(fake_stripe):
    client = stripe.StripeClient(fake_stripe.profile.api_key, base_addresses={"api": stripe.api_base})
    create, options = client.v1.payment_intents.create, {"idempotency_key": "k"}
    first, again = (create({**USD, "confirm": True}, options) for _ in range(2))
    assert first.id == again.id
    assert again.last_response.headers["Idempotent-Replayed"] == "true"
    refusal(create, {**USD, "amount": 1}, options, error=stripe.IdempotencyError)
    assert [effect.key for effect in fake_stripe.ledger.effects] == ["k"]


def test_a_duplicate_in_flight_and_then_a_stored_500(fake_stripe):
    held = fake_stripe.begin(request("POST /v1/charges", CHARGE, "k"))
    busy = refusal(stripe.Charge.create, error=stripe.APIError, **USD, idempotency_key="k")
    assert (busy.http_status, busy.error.code) == (409, "idempotency_key_in_use")
    held.finish(server_error=True)
    assert refusal(stripe.Charge.create, error=stripe.APIError, **USD, idempotency_key="k").http_status == 500
    assert len(stripe.Charge.list().data) == 1


def test_a_live_key_is_refused_without_being_repeated(fake_stripe):
    error = refusal(stripe.Charge.create, error=stripe.AuthenticationError, **USD, api_key="sk_live_madeup")
    assert "madeup" not in str(error)
    assert fake_stripe.ledger.effects == []


def test_a_route_that_is_not_faked_says_so_and_is_not_retried(fake_stripe):
    error = refusal(stripe.Payout.create, **USD, max_network_retries=2)
    assert "indoubt's fake stripe does not cover POST /v1/payouts" in str(error)
    assert len(fake_stripe.ledger.attempts) == 1
