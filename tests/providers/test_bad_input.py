"""Whatever is wrong with a request, every HTTP profile refuses it in its own words and does nothing."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indoubt_providers import Provider, Request, load_profile, profile_names
from indoubt_providers.errors import Refusal
from providers.plain import request

seeded = settings(derandomize=True, deadline=None, database=None)

HTTP_PROFILES = [name for name in profile_names() if load_profile(name).protocol == "http"]
LIMIT = 4096  # in place of the real one, which is megabytes


def lines(profile):
    return st.sampled_from([route.name for route in profile.dialect().router.routes])


@pytest.mark.parametrize("name", HTTP_PROFILES)
@seeded
@given(data=st.data(), noise=st.binary(max_size=40))
def test_a_bad_request_gets_the_providers_own_error(name, data, noise):
    profile = replace(load_profile(name), max_body_bytes=LIMIT)
    method, path = re.sub(r"\{.*?\}", "x1", data.draw(lines(profile))).split()
    signed = {header.lower(): value for header, value in profile.auth_headers.items()}
    errors = profile.errors
    bad = [
        (errors.no_credential, Request(method, path, {}, noise)),
        (errors.oversized, Request(method, path, signed, noise.ljust(LIMIT + 1, b"x"))),
        (errors.malformed, Request(method, path, signed, b'{"\xff' + noise)),
        (errors.malformed, Request(method, f"{path}?a=%ff", signed, noise)),
    ]
    kind, sent = data.draw(st.sampled_from(bad))
    provider = Provider(profile, webhooks=True)
    provider.read(sent)
    outcome = provider.handle(sent)

    own = profile.dialect().refuse(Refusal(kind, "why"))
    assert 400 <= outcome.reply.status == own.status < 500
    assert outcome.reply.body
    assert (outcome.issued, outcome.notices, provider.ledger.effects) == ((), (), [])


ODD = st.sampled_from([None, True, -1, 0, "00", 1.5, 10**30, "", "x", "٣", "false", [], [{}], [None], {}, {"a": []}])
MONEY = {"value": 5, "amount": 5, "currency": "USD", "currency_code": "USD"}
# One body that every route of these profiles accepts.
GOOD = {
    **{"amount": MONEY, "amount_money": MONEY, "tip_money": MONEY, "merchantAccount": "m", "reference": "r"},
    **{"paymentReference": "r", "paymentMethod": {"holderName": "A"}, "metadata": {"a": "b"}, "autocomplete": True},
    **{"additionalData": {"manualCapture": "no"}, "source_id": "card", "payment_id": "p", "intent": "CAPTURE"},
    **{"purchase_units": [{"amount": MONEY, "payments": 1}], "payment_source": {"card": {"name": "A"}}, "id": "own"},
    **{"limit": 1, "cursor": "", "begin_time": "2020-01-01", "start_date": "2020-01-01", "page": 1, "after": ""},
}


def spoil(data, value):
    """Replace or remove one value, at any depth."""
    if not isinstance(value, dict | list) or data.draw(st.integers(0, 4)) == 0:
        return data.draw(ODD)
    copy = value.copy()
    part = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[part] = spoil(data, value[part])
    return copy


@pytest.mark.parametrize("name", ["adyen", "ietf", "paypal", "square"])
@seeded
@given(data=st.data())
def test_no_sequence_of_payment_calls_with_odd_values_is_a_500(name, data):
    provider = Provider(load_profile(name), lag=0, webhooks=True)
    ids = ["fixture"]
    for _ in range(10):
        id, key = data.draw(st.sampled_from(range(len(ids))).map(ids.__getitem__)), data.draw(st.sampled_from("abcdef"))
        body = spoil(data, GOOD | {"idempotency_key": key, "payment_id": id})
        line = re.sub(r"\{.*?\}", id, data.draw(lines(provider.profile)))
        sent = request(line, json.dumps(body), key, **{"paypal-request-id": key})
        reading, outcome = provider.read(sent), provider.handle(sent)
        assert outcome.reply.status < 500, outcome.reply.body
        assert outcome.reply.status < 300 or not outcome.effects
        assert all(effect.kind == reading.effect for effect in outcome.effects)
        assert all(provider.sign(notice, "http://127.0.0.1/hook").body for notice in outcome.notices)
        ids += outcome.issued
