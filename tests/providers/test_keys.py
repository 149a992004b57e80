import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indoubt_providers import Provider, load_profile
from providers.plain import CHARGE, EMAIL, body_of, request, stripe_with

DAY = 24 * 3600
FIRST = request("POST /v1/charges", CHARGE, "k")
CHANGED = request("POST /v1/charges", "amount=1&currency=usd", "k")
DECLINED = request("POST /v1/charges", f"{CHARGE}&source=tok_chargeDeclined", "k")


def test_a_replay_is_the_first_reply_frozen_and_an_attempt_without_an_effect():
    provider = stripe_with()
    first = provider.handle(FIRST)
    provider.handle(request("POST /v1/refunds", f"charge={body_of(first)['id']}"))
    again = provider.handle(request("POST /v1/charges", "currency=%75sd&amount=3011", "k"))

    assert (again.replayed, again.effects, again.issued) == (True, (), ())
    assert again.reply.body == first.reply.body
    assert again.reply.headers["idempotent-replayed"] == "true"
    assert "idempotent-replayed" not in first.reply.headers
    assert again.reply.headers["original-request"] == first.reply.headers["request-id"]
    assert again.reply.headers["request-id"] != first.reply.headers["request-id"]
    assert [attempt.replayed for attempt in provider.ledger.attempts] == [False, False, True]
    assert [effect.kind for effect in provider.ledger.effects] == ["charge", "refund"]


@pytest.mark.parametrize(("renews", "effects"), [(False, 2), (True, 1)])
def test_a_key_expires_with_its_window_unless_a_replay_renews_it(renews, effects):
    provider = stripe_with(replay_renews=renews)
    provider.handle(FIRST)
    provider.clock.advance(DAY - 60)
    assert provider.handle(FIRST).replayed
    provider.clock.advance(120)
    provider.handle(FIRST)
    assert len(provider.ledger.effects) == effects


def test_no_window_turns_keys_off():
    provider = Provider(load_profile("stripe"), window=None)
    held = provider.begin(FIRST)
    outcomes = [provider.handle(FIRST), held.finish(), provider.handle(CHANGED)]
    assert [len(outcome.effects) for outcome in outcomes] == [1, 1, 1]


@pytest.mark.parametrize(
    ("rule", "status", "effects"), [("rejected", 400, 1), ("replayed", 200, 1), ("executed", 200, 2)]
)
def test_a_changed_payload(rule, status, effects):
    provider = stripe_with(changed_payload=rule)
    provider.handle(FIRST)
    assert provider.handle(CHANGED).reply.status == status
    assert len(provider.ledger.effects) == effects


@pytest.mark.parametrize(("scope", "status"), [("account", 400), ("path", 200)])
def test_the_same_key_on_another_path(scope, status):
    provider = stripe_with(scope=scope)
    provider.handle(FIRST)
    assert provider.handle(request("POST /v1/payment_intents", CHARGE, "k")).reply.status == status


def test_each_connected_account_has_its_own_keys():
    provider = stripe_with()
    provider.handle(FIRST)
    assert provider.handle(request("POST /v1/charges", CHARGE, "k", **{"stripe-account": "acct_1"})).effects


def test_a_key_on_a_lookup_is_ignored():
    provider = stripe_with()
    provider.handle(FIRST)
    assert len(body_of(provider.handle(request("GET /v1/charges", key="k")))["data"]) == 1


def test_a_duplicate_in_flight_is_refused_and_the_refusal_is_not_stored():
    provider = stripe_with()
    held = provider.begin(FIRST)
    assert provider.handle(FIRST).reply.status == 409
    assert provider.ledger.effects == []
    assert held.finish() is held.finish()
    assert provider.handle(FIRST).reply.body == held.finish().reply.body
    assert len(provider.ledger.effects) == 1


def test_a_provider_without_an_in_flight_guard_acts_twice():
    provider = stripe_with(in_flight="executed")
    held = provider.begin(FIRST)
    assert provider.handle(FIRST).effects
    assert held.finish().effects


@pytest.mark.parametrize("rule", ["stored", "forgotten"])
def test_a_decline_under_a_key(rule):
    provider = stripe_with(client_errors=rule)
    provider.handle(DECLINED)
    again = provider.handle(DECLINED)
    assert (again.reply.status, again.replayed) == (402, rule == "stored")


def test_a_validation_error_leaves_the_key_free():
    provider = stripe_with()
    assert provider.handle(request("POST /v1/charges", "currency=usd", "k")).reply.status == 400
    assert provider.handle(FIRST).effects


@pytest.mark.parametrize(
    ("rule", "status", "effects"), [("stored", 500, 1), ("forgotten", 200, 2), ("recovered", 200, 1)]
)
def test_a_retry_after_work_that_was_answered_with_a_500(rule, status, effects):
    provider = stripe_with(server_errors=rule)
    first = provider.handle(FIRST, server_error=True)
    assert (first.reply.status, len(first.effects)) == (500, 1)
    assert provider.handle(FIRST).reply.status == status
    assert len(provider.ledger.effects) == effects


@pytest.mark.parametrize(
    ("name", "line", "body", "longest"),
    [("stripe", "POST /v1/charges", CHARGE, 255), ("resend", "POST /emails", EMAIL, 256)],
)
def test_the_longest_key(name, line, body, longest):
    provider = Provider(load_profile(name))
    assert provider.handle(request(line, body, "k" * (longest + 1))).reply.status == 400
    assert provider.handle(request(line, body, "k" * longest)).reply.status == 200
    assert len(provider.ledger.effects) == 1


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 2), st.sampled_from(["now", "later", "500"]))))
def test_each_key_has_one_effect_in_any_interleaving(steps):
    provider = stripe_with()
    held = []
    for key, amount, ending in steps:
        flight = provider.begin(request("POST /v1/charges", f"amount={amount}&currency=usd", key))
        if ending == "later":
            held.append(flight)
        else:
            flight.finish(server_error=ending == "500")
    for flight in reversed(held):
        flight.finish()
    first_amounts = {key: str(amount) for key, amount, _ in reversed(steps)}
    charged = [(effect.key, effect.values["amount"]) for effect in provider.ledger.effects]
    assert sorted(charged) == sorted(first_amounts.items())
    assert len(provider.ledger.attempts) == len(steps)
