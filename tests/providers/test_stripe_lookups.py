from urllib.parse import urlencode

import pytest
import stripe

from indoubt_providers import Provider, load_profile
from indoubt_providers.table import Table
from providers.plain import CHARGE, body_of, request


def pay(amount, **params):
    return stripe.PaymentIntent.create(amount=amount, currency="usd", confirm=True, **params)


def amounts(page):
    return [payment.amount for payment in page.auto_paging_iter()]


def test_lists_page_both_ways_and_filter(fake_stripe):
    ids = [pay(amount, customer=f"cus_{amount % 2}").id for amount in range(1, 8)]
    fake_stripe.clock.advance(3600)
    last = pay(8)
    assert amounts(stripe.PaymentIntent.list(limit=3)) == [8, 7, 6, 5, 4, 3, 2, 1]
    assert amounts(stripe.PaymentIntent.list(limit=2, ending_before=ids[2])) == [4, 5, 6, 7, 8]
    assert amounts(stripe.Charge.list(limit=2, customer="cus_1")) == [7, 5, 3, 1]
    assert amounts(stripe.PaymentIntent.list(created={"gte": last.created})) == [8]
    assert stripe.PaymentIntent.list(expand=["data.latest_charge"]).data[0].latest_charge.amount == 8
    with pytest.raises(stripe.InvalidRequestError, match="No such payment_intent"):
        stripe.PaymentIntent.list(starting_after="pi_unknown")


def test_search_lags_and_pages(fake_stripe):
    for amount in range(1, 6):
        pay(amount, metadata={"order": "o1"})
    assert amounts(stripe.PaymentIntent.search(query="metadata['order']:'o1'")) == []
    fake_stripe.clock.advance(fake_stripe.lag)
    assert amounts(stripe.PaymentIntent.search(query="metadata['order']:'o1'", limit=2)) == [5, 4, 3, 2, 1]


def test_search_matches_the_old_state_and_returns_the_new(fake_stripe):
    intent = stripe.PaymentIntent.create(amount=1, currency="usd")
    fake_stripe.clock.advance(fake_stripe.lag)
    stripe.PaymentIntent.confirm(intent.id)
    assert stripe.PaymentIntent.search(query="status:'succeeded'").data == []
    assert stripe.PaymentIntent.search(query="status:'requires_payment_method'").data[0].status == "succeeded"


def test_a_late_request_lags_from_when_it_was_sent(fake_stripe):
    fake_stripe.handle(request("POST /v1/charges", CHARGE), sent_at=fake_stripe.clock.now() - 500)
    assert amounts(stripe.Charge.search(query="amount:3011")) == []
    fake_stripe.clock.advance(100)
    assert amounts(stripe.Charge.search(query="amount:3011")) == [3011]


def search(query):
    provider = Provider(load_profile("stripe"), lag=0)
    for form in ("amount=1&metadata[note]=It's AND more", "amount=2&description=Red boots", "amount=3"):
        provider.handle(request("POST /v1/charges", f"{form}&currency=usd"))
    return body_of(provider.handle(request(f"GET /v1/charges/search?{urlencode({'query': query})}")))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ('metadata["note"]:"it\'s AND more"', [1]),
        (r"metadata['note']:'It\'s AND more'", [1]),
        ("metadata['note']:null", [3, 2]),
        ("-metadata['note']:null", [1]),
        ("amount>1 AND amount<=2", [2]),
        ("amount>=2 currency:'USD'", [3, 2]),
        ("amount:1 or amount=3", [3, 1]),
        ("description~'boot'", [2]),
        ("description:'boot'", []),
        ("refunded:'false' AND -amount:2", [3, 1]),
    ],
)
def test_the_query_language(query, found):
    assert [charge["amount"] for charge in search(query)["data"]] == found


@pytest.mark.parametrize(
    "query",
    [
        "",
        " ",
        "boots",
        "currency:usd",
        "amount>'x'",
        "amount:1 AND",
        "amount:1 amount:2 OR amount:3",
        "a:1 " * 11,
    ],
)
def test_a_bad_query_is_an_error_and_not_an_empty_result(query):
    assert search(query)["error"]["param"] == "query"


def test_a_page_reads_only_its_own_rows_out_of_100_000():
    reads = []

    class Row(dict):
        def get(self, name):
            reads.append(self["id"])
            return super().get(name)

    table = Table("customer")
    for number in range(100_000):
        table.add(Row(id=str(number), customer=f"cus_{number % 1000}"))
    reads.clear()
    rows, has_more = table.page(2, where={"customer": "cus_7"}, older_than="50007")
    assert ([row["id"] for row in rows], has_more) == (["49007", "48007"], True)
    assert len(reads) == 3


def test_created_bounds_and_cursors_combine(fake_stripe):
    made = []
    for amount in range(1, 6):
        made.append(stripe.Charge.create(amount=amount, currency="usd"))
        fake_stripe.clock.advance(10)
    first, second, third, fourth, last = made

    assert amounts(stripe.Charge.list(created=third.created)) == [3]
    assert amounts(stripe.Charge.list(created={"gt": first.created, "lt": last.created})) == [4, 3, 2]
    inner = {"gte": second.created, "lte": fourth.created}
    assert amounts(stripe.Charge.list(created=inner, starting_after=fourth.id)) == [3, 2]
    assert [row.amount for row in stripe.Charge.list(created=inner, ending_before=second.id).data] == [4, 3]
    assert amounts(stripe.Charge.list(created={"gt": last.created, "lt": first.created})) == []
