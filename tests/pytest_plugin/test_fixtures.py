import json
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import pytest
import stripe

from driving import BROKEN_SHOP
from indoubt import ConfigError
from indoubt.by_hand.bench import Bench

CHARGE = {"amount": 500, "currency": "usd", "payment_method": "pm_card_visa", "confirm": True}


def client_of(fake, retries=0):
    return stripe.StripeClient(fake.api_key, base_addresses={"api": fake.url}, max_network_retries=retries)


def test_a_lost_ack_charges_once(indoubt_provider, indoubt_gate, indoubt_ledger):
    fake = indoubt_provider("stripe")
    client = stripe.StripeClient(fake.api_key, base_addresses={"api": fake.url}, max_network_retries=1)
    with indoubt_gate.lose_acks(times=1):
        client.v1.payment_intents.create(CHARGE)
    assert len(indoubt_ledger.effects) == 1
    assert [attempt.replayed for attempt in indoubt_ledger.attempts] == [False, True]


def test_a_key_expires_when_the_clock_is_moved(indoubt_provider, indoubt_ledger):
    fake = indoubt_provider("stripe", window="1h")
    for seconds in (0, 3000, 700):
        fake.advance(seconds)
        client_of(fake).v1.payment_intents.create(CHARGE, {"idempotency_key": "k"})
    assert repr(indoubt_ledger) == "Ledger(charge 5.00 USD; charge 5.00 USD)"


@pytest.mark.parametrize(("fault", "effects"), [("lose_acks", 1), ("drop_requests", 0), ("cut_off", 0)])
def test_faults_look_alike_to_the_caller(indoubt_provider, indoubt_gate, indoubt_ledger, fault, effects):
    client = client_of(indoubt_provider("stripe"))
    with getattr(indoubt_gate, fault)(), pytest.raises(stripe.APIConnectionError):
        client.v1.payment_intents.create(CHARGE)
    assert len(indoubt_ledger.effects) == effects
    assert client.v1.payment_intents.create(CHARGE).status == "succeeded"


def test_a_late_request_lands_after_the_lookup(indoubt_provider, indoubt_gate, indoubt_ledger):
    intents = client_of(indoubt_provider("stripe")).v1.payment_intents
    with indoubt_gate.deliver_late():
        with pytest.raises(stripe.APIConnectionError):
            intents.create(CHARGE)
        assert [len(intents.list().data), len(intents.list().data)] == [0, 1]


def test_a_held_call_finishes_when_the_block_ends(indoubt_provider, indoubt_gate, indoubt_ledger):
    client = client_of(indoubt_provider("stripe"))
    with ThreadPoolExecutor() as pool:
        with indoubt_gate.hold(after_provider=False) as until_held:
            charge = pool.submit(client.v1.payment_intents.create, CHARGE)
            until_held()
            assert indoubt_ledger.effects == []
        assert charge.result().status == "succeeded"


def test_a_fault_that_did_not_land_fails_the_test(indoubt_provider, indoubt_gate):
    client = client_of(indoubt_provider("stripe"))
    with pytest.raises(AssertionError, match="did not land"), indoubt_gate.lose_acks():
        client.v1.customers.create({})


def test_a_lost_refusal_is_no_lost_ack(indoubt_provider, indoubt_gate):
    client = client_of(indoubt_provider("stripe"))
    refused = pytest.raises(AssertionError, match="the provider refused")
    with refused, indoubt_gate.lose_acks(), pytest.raises(stripe.APIConnectionError):
        client.v1.payment_intents.create({"confirm": True})


def test_a_fault_without_with_fails_the_test(tmp_path):
    with pytest.raises(AssertionError, match=r"`lose_acks.*` was called without `with`"), Bench(tmp_path) as bench:
        bench.gate.lose_acks()


@pytest.mark.parametrize(("version", "charges"), [("broken", 2), ("fixed", 1)])
def test_killing_a_service(indoubt_service, indoubt_gate, indoubt_ledger, version, charges):
    env = {"PORT": "{port}", "DB": "{data_dir}/db", "STRIPE_ADDRESS": "{stripe.host}:{stripe.port}", "STRIPE_KEY": "k"}
    shop = indoubt_service(f"python shop.py {version}", env, cwd=BROKEN_SHOP)
    request = Request(f"{shop.url}/charges", json.dumps({"amount": 500}).encode(), {"Idempotency-Key": "k"})

    def pay():
        try:
            return urlopen(request).close()
        except OSError as error:
            return error

    with indoubt_gate.kill_before_ack(shop):
        assert isinstance(pay(), ConnectionError)
    shop.start()
    pay()
    assert len(indoubt_ledger.effects) == charges


def test_mistakes_are_named(indoubt_provider, indoubt_service):
    with pytest.raises(ConfigError, match="did you mean `window`"):
        indoubt_provider("stripe", windwo="1h")
    with pytest.raises(RuntimeError, match=r"(?s)did not start.*absent\.py"):
        indoubt_service("python absent.py {port}")
