"""Hand-written clients, bad input, and reading a request without acting on it."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as UrlRequest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indoubt_providers import Provider, Request, load_profile, profile_names
from providers.plain import CHARGE, EMAIL, body_of, request, stripe_with

seeded = settings(derandomize=True, deadline=None, database=None)


def test_urllib_over_a_socket(serving):
    provider = stripe_with()
    url = serving(provider)

    def post(body):
        headers = dict(provider.profile.auth_headers)
        return build_opener(ProxyHandler({})).open(UrlRequest(f"{url}/v1/payment_intents", body, headers))

    with post(urlencode({"amount": 5, "currency": "usd", "confirm": True, "novel": 1}).encode()) as reply:
        assert json.load(reply)["status"] == "succeeded"
    with pytest.raises(HTTPError) as oversized:
        post(b"x" * (provider.profile.max_body_bytes + 10))
    with oversized.value as reply:
        assert (reply.status, json.load(reply)["error"]["type"]) == (413, "invalid_request_error")


def test_stripe_takes_json_and_basic_auth():
    body = {"amount": 5, "currency": "usd", "confirm": True, "metadata": {"order": 7}}
    outcome = stripe_with().handle(request("POST /v1/payment_intents/", body, authorization="Basic a2V5Og=="))
    assert outcome.effects[0].values == {"amount": "5", "currency": "usd", "metadata[order]": "7"}


@pytest.mark.parametrize(
    ("line", "body", "effect"),
    [
        ("POST /v1/payment_intents", CHARGE, None),
        ("POST /v1/payment_intents", "confirm=false", None),
        ("POST /v1/payment_intents", "confirm=true", "charge"),
        ("POST /v1/payment_intents", "confirm=true&capture_method=manual", "authorization"),
        ("POST /v1/payment_intents/pi_1/confirm", "", "charge"),
        ("POST /v1/payment_intents/pi_1/capture", "", "charge"),
        ("POST /v1/charges", "", "charge"),
        ("POST /v1/charges", "capture=false", "authorization"),
        ("POST /v1/invoices/in_1/pay", "", "charge"),
        ("POST /v1/refunds", "", "refund"),
        ("POST /v1/customers", "", None),
        ("GET /v1/customers/cus_1", "", None),
        ("POST /v1/payouts", CHARGE, None),
    ],
)
def test_the_effect_that_a_request_asks_for(line, body, effect):
    provider = stripe_with()
    reading = provider.read(request(line, body))
    assert (reading.effect, reading.lookup) == (effect, line.startswith("GET"))
    assert provider.ledger.attempts == []
    for kind in ("customers", "payment_intents", "invoices"):
        assert body_of(provider.handle(request(f"GET /v1/{kind}")))["data"] == []


def test_a_reading_knows_the_intent_and_holds_every_value():
    provider = stripe_with()
    [id] = provider.handle(request("POST /v1/payment_intents", f"{CHARGE}&capture_method=manual")).issued
    reading = provider.read(request(f"POST /v1/payment_intents/{id}/confirm?expand%5B%5D=x", "a[b]=c+d", "k"))
    assert reading.route == "POST /v1/payment_intents/{id}/confirm"
    assert (reading.effect, reading.key) == ("authorization", "k")
    assert reading.values == {"path[id]": id, "expand[0]": "x", "a[b]": "c d"}


def test_only_an_unknown_route_is_unfaked():
    provider = stripe_with()
    assert provider.handle(request("POST /v1/payouts", b"\xff")).unfaked
    assert not provider.handle(request("GET /v1/charges/ch_unknown")).unfaked


@pytest.mark.parametrize(
    "tail",
    [
        *("&a=%ff", "&a=1&a[b]=2", "&a[b]=2&a=1", "&a[=1", "&a" + "[b]" * 17 + "=1", "&" + "a" * 1001 + "=1"),
        *(
            "&a=1" * 10_000,
            "&amount=1.5",
            "&amount=0",
            "&amount=100000000",
            "&currency=dollars",
            "&metadata=x",
        ),
    ],
    ids=lambda tail: tail[:20],
)
def test_a_bad_form_is_refused(tail):
    outcome = stripe_with().handle(request("POST /v1/charges", CHARGE + tail))
    assert (outcome.reply.status, outcome.effects) == (400, ())
    assert body_of(outcome)["error"]["type"] == "invalid_request_error"


@pytest.mark.parametrize(
    "body",
    ["{", "7", "[" * 100_000, "[" * 19 + "]" * 19, '{"a": NaN}', {**EMAIL, "subject": "\ud800"}],
    ids=["cut", "scalar", "endless", "deep", "nan", "surrogate"],
)
def test_bad_json_is_refused(body):
    outcome = Provider(load_profile("resend")).handle(request("POST /emails", body))
    assert (body_of(outcome)["statusCode"], outcome.effects) == (400, ())


@pytest.mark.parametrize("authorization", ["", "Bearer ", "Basic !", "Basic /w==", "Token x"])
def test_a_request_without_a_key_is_refused(authorization):
    outcome = Provider(load_profile("resend")).handle(request("POST /emails", EMAIL, authorization=authorization))
    assert (outcome.reply.status, body_of(outcome)["name"], outcome.effects) == (401, "missing_api_key", ())


def assert_sound(provider, sent):
    reading, outcome = provider.read(sent), provider.handle(sent)
    assert outcome.reply.status != provider.profile.errors.internal.status, outcome.reply.body
    assert outcome.reply.status < 500 or provider.profile.protocol == "smtp"
    if "json" in outcome.reply.headers.get("content-type", "") and outcome.reply.body:
        assert isinstance(body_of(outcome), dict | list)
    assert 200 <= outcome.reply.status < 300 or not outcome.effects
    assert all(effect.kind == reading.effect for effect in outcome.effects)
    return outcome


def routes(name):
    return st.sampled_from([route.name for route in load_profile(name).dialect().router.routes])


@pytest.mark.parametrize("name", profile_names())
@seeded
@given(data=st.data(), tail=st.text(st.characters(), max_size=8), body=st.binary(), key=st.text())
def test_any_bytes_get_an_answer(name, data, tail, body, key):
    method, path = data.draw(routes(name)).split()
    headers = {"authorization": "Bearer k", "idempotency-key": key}
    assert_sound(Provider(load_profile(name)), Request(method, path + tail, headers, body))


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "x", "a@example.com"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("id"), inner),
    max_leaves=3,
)


@seeded
@given(st.dictionaries(st.sampled_from([*EMAIL, "cc", "html", "tags", "template"]), JSON, max_size=3))
def test_any_email_gets_an_answer(changes):
    assert_sound(Provider(load_profile("resend")), request("POST /emails", EMAIL | changes))


FIELDS = (
    *("confirm=true", "capture=false", "capture_method=manual", "amount=1", "amount=-1", "amount[x]=1"),
    *("customer={cus}", "payment_method={pm}", "payment_intent={pi}", "charge={ch}", "invoice={in}"),
    *("payment_method=pm_card_chargeDeclined", "payment_method=pm_card_authenticationRequired"),
    *("source[number]=4", "setup_future_usage=off_session", "metadata[a]=b", "metadata=", "query=amount>0"),
    *("expand[]=customer", "expand[]=data.refunds", "invoice_settings[default_payment_method]={pm}"),
    *("created[gt]=1", "starting_after={ch}", "limit=0", "amount_to_capture=1", "paid_out_of_band=true"),
)
PREFIXES = {
    **{"customers": "cus", "payment_methods": "pm", "payment_intents": "pi", "charges": "ch"},
    **{"invoices": "in", "invoiceitems": "ii", "refunds": "re", "setup_intents": "seti", "events": "evt"},
}


@seeded
@given(st.lists(st.tuples(routes("stripe"), st.lists(st.sampled_from(FIELDS), max_size=4)), min_size=15))
def test_any_sequence_of_stripe_calls_gets_answers(calls):
    provider = Provider(load_profile("stripe"), lag=0)
    latest = {prefix: f"{prefix}_fixture" for prefix in PREFIXES.values()}
    for route, fields in calls:
        line = route.format(id=latest[PREFIXES[route.split("/")[2]]])
        outcome = assert_sound(provider, request(line, "&".join([CHARGE, *fields]).format_map(latest)))
        latest |= {id.partition("_")[0]: id for id in outcome.issued}
