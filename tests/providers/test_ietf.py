"""The ietf profile. It has no SDK, so these are plain HTTP calls."""

import pytest
import requests

from indoubt_providers import Provider, load_profile
from providers.plain import body_of, request, summaries

PAYMENT = {"amount": 3011, "currency": "usd", "reference": "o7"}


@pytest.fixture
def fake():
    return Provider(load_profile("ietf"))


@pytest.fixture
def http(fake, serving):
    url = serving(fake)

    def send(method, path, key=None, **options):
        headers = {**fake.profile.auth_headers, "Idempotency-Key": key}
        return requests.request(method, url + path, headers=headers, timeout=10, **options)

    return send


def test_a_quoted_and_a_bare_key_are_one(fake, http):
    first = http("POST", "/v1/payments", r'"a\"b"', json=PAYMENT)
    again = http("POST", "/v1/payments", 'a"b', json=PAYMENT)
    assert (first.status_code, again.status_code, again.json()) == (201, 201, first.json())
    assert summaries(fake) == [("charge", "POST /v1/payments 3011 USD")]


def test_the_three_problems_of_the_draft(fake, http):
    held = fake.begin(request("POST /payments", PAYMENT, "k"))
    replies = [http("POST", "/payments", json=PAYMENT), http("POST", "/payments", "k", json=PAYMENT)]
    held.finish()
    replies.append(http("POST", "/payments", "k", json=PAYMENT | {"amount": 1}))
    assert [reply.status_code for reply in replies] == [400, 409, 422]
    for reply in replies:
        assert reply.headers["content-type"] == "application/problem+json"
        assert reply.json().keys() == {"type", "title", "status", "detail"}
    assert len(fake.ledger.effects) == 1


def test_an_error_is_replayed_too(fake):
    declined = request("POST /payments", PAYMENT | {"card": "declined"}, "a")
    assert [(one.reply.status, one.replayed) for one in map(fake.handle, [declined] * 2)] == [(402, False), (402, True)]
    fake.handle(request("POST /payments", PAYMENT, "b"), server_error=True)
    assert fake.handle(request("POST /payments", PAYMENT, "b")).reply.status == 500
    assert len(fake.ledger.effects) == 1


def test_what_was_posted_can_be_fetched_and_listed(http):
    first = http("POST", "/shops/1/payments", "a", data=PAYMENT)
    second = http("POST", "/shops/1/payments", "b", json=PAYMENT | {"id": "mine", "reference": "o8"}).json()
    assert http("GET", first.headers["location"]).json() == first.json()
    assert http("GET", "/shops/1/payments/mine").json() == second
    assert http("GET", "/shops/1/payments?limit=1").json() == {"data": [second], "has_more": True}
    for query in ("reference=o7", "idempotency_key=a", f"after={second['id']}"):
        assert http("GET", f"/shops/1/payments?{query}").json()["data"] == [first.json()]


@pytest.mark.parametrize(
    ("path", "status"), [("/v1/refunds", 200), ("/v1/payments?reference=o8", 200), ("/v1/payments/none", 404)]
)
def test_a_lookup_that_finds_nothing(fake, path, status):
    fake.handle(request("POST /v1/payments", PAYMENT, "k"))
    outcome = fake.handle(request(f"GET {path}"))
    assert (outcome.reply.status, outcome.empty) == (status, True)


def test_an_effect_holds_no_id_that_the_fake_issued(fake):
    id = body_of(fake.handle(request("POST /payments", PAYMENT, "a")))["id"]
    [effect] = fake.handle(request(f"POST /payments/{id}/refunds", {"payment": id, "amount": 5}, "b")).effects
    assert (effect.kind, effect.values) == ("refund", {"amount": "5", "(path)": "/payments/{id}/refunds"})
