import pytest
import stripe

from providers.plain import summaries


def test_a_customer_from_creation_to_deletion(fake_stripe):
    ann = stripe.Customer.create(email="ann@example.com", name="Ann")
    stripe.Customer.modify(ann.id, email="new@example.com")
    assert stripe.Customer.list(email="ann@example.com").data == []
    assert [customer.name for customer in stripe.Customer.list(email="new@example.com")] == ["Ann"]

    assert stripe.Customer.delete(ann.id).deleted
    assert stripe.Customer.retrieve(ann.id).deleted
    assert stripe.Customer.list().data == []
    with pytest.raises(stripe.InvalidRequestError, match="No such customer"):
        stripe.Charge.create(amount=100, currency="usd", customer=ann.id)
    assert fake_stripe.ledger.effects == []


def test_a_customer_from_fixtures_has_a_card_on_file(fake_stripe):
    [card] = stripe.PaymentMethod.list(customer="cus_fixture", type="card").data
    assert stripe.Customer.retrieve("cus_fixture").invoice_settings.default_payment_method == card.id
    assert stripe.PaymentMethod.retrieve("pm_fixture").card.last4 == "4242"


def test_a_saved_card_keeps_its_decline_until_it_is_detached(fake_stripe):
    ann, bob = stripe.Customer.create(), stripe.Customer.create()
    card = stripe.PaymentMethod.create(type="card", card={"number": "4000000000000341"})
    stripe.PaymentMethod.attach(card.id, customer=ann.id)
    stripe.Customer.modify(ann.id, invoice_settings={"default_payment_method": card.id})
    assert [saved.id for saved in stripe.Customer.list_payment_methods(ann.id)] == [card.id]
    with pytest.raises(stripe.InvalidRequestError, match="another customer"):
        stripe.PaymentMethod.attach(card.id, customer=bob.id)
    with pytest.raises(stripe.CardError):
        stripe.Charge.create(amount=100, currency="usd", customer=ann.id)

    assert stripe.PaymentMethod.detach(card.id).customer is None
    assert stripe.Customer.list_payment_methods(ann.id).data == []
    assert stripe.Charge.create(amount=100, currency="usd", customer=ann.id).paid


def test_a_customer_created_with_a_token_pays_with_it(fake_stripe):
    ann = stripe.Customer.create(source="tok_mastercard")
    charge = stripe.Charge.create(amount=100, currency="usd", customer=ann.id)
    assert (charge.payment_method, charge.payment_method_details.card.brand) == (
        ann.default_source,
        "mastercard",
    )


def test_a_setup_intent_saves_a_card_without_an_effect(fake_stripe):
    ann = stripe.Customer.create()
    setup = stripe.SetupIntent.create(customer=ann.id)
    with pytest.raises(stripe.CardError):
        stripe.SetupIntent.confirm(setup.id, payment_method="pm_card_chargeDeclined")
    setup = stripe.SetupIntent.confirm(setup.id, payment_method="pm_card_chargeCustomerFail")
    assert setup.status == "succeeded"
    assert [card.id for card in stripe.PaymentMethod.list(customer=ann.id)] == [setup.payment_method]
    with pytest.raises(stripe.InvalidRequestError, match="status of succeeded"):
        stripe.SetupIntent.cancel(setup.id)
    assert fake_stripe.ledger.effects == []


def invoice_of(*amounts):
    invoice = stripe.Invoice.create(customer="cus_ann", metadata={"order": "o1"})
    for amount in amounts:
        stripe.InvoiceItem.create(customer="cus_ann", invoice=invoice.id, amount=amount, currency="eur")
    return invoice.id


def test_an_invoice_is_paid_once(fake_stripe):
    id = invoice_of(3000, 11)
    assert stripe.Invoice.finalize_invoice(id).status == "open"
    with pytest.raises(stripe.CardError):
        stripe.Invoice.pay(id, payment_method="pm_card_chargeDeclined")
    paid = stripe.Invoice.pay(id)
    with pytest.raises(stripe.InvalidRequestError, match="already paid"):
        stripe.Invoice.pay(id)

    assert (paid.status, paid.amount_paid, paid.attempt_count) == ("paid", 3011, 2)
    assert [invoice.id for invoice in stripe.Invoice.list(customer="cus_ann", status="paid")] == [id]
    assert summaries(fake_stripe) == [("charge", "30.11 EUR")]
    assert fake_stripe.ledger.effects[0].values["metadata[order]"] == "o1"


def test_two_invoices_for_one_order_look_the_same_in_the_ledger(fake_stripe):
    for _ in range(2):
        stripe.Invoice.pay(invoice_of(500))
    first, second = fake_stripe.ledger.effects
    assert first.values == second.values


def test_pending_items_join_the_next_invoice_unless_excluded(fake_stripe):
    stripe.InvoiceItem.create(customer="cus_ann", amount=700, currency="usd")
    assert stripe.Invoice.create(customer="cus_ann", pending_invoice_items_behavior="exclude").total == 0
    assert [stripe.Invoice.create(customer="cus_ann").total for _ in range(2)] == [700, 0]


def test_invoices_that_move_no_money(fake_stripe):
    assert stripe.Invoice.finalize_invoice(invoice_of()).status == "paid"
    assert stripe.Invoice.pay(invoice_of(500), paid_out_of_band=True).status == "paid"
    voided = stripe.Invoice.void_invoice(stripe.Invoice.finalize_invoice(invoice_of(500)).id)
    with pytest.raises(stripe.InvalidRequestError, match="status of void"):
        stripe.Invoice.pay(voided.id)
    assert fake_stripe.ledger.effects == []


def test_an_invoice_from_fixtures_is_open(fake_stripe):
    assert stripe.Invoice.retrieve("in_fixture").status == "open"
    assert stripe.Invoice.pay("in_fixture").status == "paid"
    assert fake_stripe.ledger.effects[0].values["invoice"] == "in_fixture"
