"""Beyond the five checks: the usual bad replies, and the plain tests of each feature that a service has."""

import pytest

on = pytest.mark.on
DECLINED = "requires_payment_method"


@on("till")
@pytest.mark.parametrize("reply", [200, 409, 500, 502])
def test_bad_reply(service, proxy, reply, ends_truthfully):
    proxy.fault(reply, applied=True)
    service.submit("a")
    assert service.settled("a") != "failed"
    proxy.lift()
    service.submit("a")
    ends_truthfully()


@on("till", design="orders")
def test_new_key_for_an_order_in_doubt(service, proxy, ends_truthfully):
    proxy.crash(service, applied=True, reconnects=True)
    service.submit("b")
    ends_truthfully()


@on("till", design="queue")
def test_backlog_survives_a_kill(service, proxy):
    proxy.fault("hold", applied=False)
    for key in "abcdef":
        service.submit(key)
    service.kill()
    proxy.lift()
    service.start()
    assert {service.settled(key) for key in "abcdef"} <= {"paid", "unknown"}


@on("kiosk")
def test_pending_payment_fails(service, fake):
    fake.outcome = "processing"
    assert service.submit("a") == "pending"
    service.call_back(fake.charges[0], DECLINED)
    assert service.status("a") == "failed"


@on("kiosk")
def test_callbacks_repeated_and_stale(service, fake):
    fake.outcome = DECLINED
    service.submit("a")
    fake.outcome = "succeeded"
    service.submit("a")
    service.call_back(fake.charges[0], "succeeded")
    service.restart()
    service.call_back(fake.charges[0], "succeeded")
    service.call_back(fake.declines[0], DECLINED)
    assert (service.status("a"), len(fake.mails)) == ("paid", int("receipt" in service.design))


@on("kiosk")
def test_success_after_a_verdict(service, proxy, fake):
    if "by_intent" in service.design:
        pytest.skip("it finds a sale only by the reply")
    proxy.crash(service, applied=True, reconnects=True)
    service.resolve("a", "not_applied")
    service.call_back(fake.charges[0], "succeeded")
    assert service.status("a") == "paid"


@on("cashier")
def test_two_equal_purchases(service, fake):
    assert (service.submit("a"), service.submit("b"), len(fake.charges)) == ("paid", "paid", 2)


@on("cashier")
def test_sweep_keeps_the_hold_of_an_unknown(service, proxy):
    proxy.crash(service, applied=True)
    service.be_quiet()
    service.post("/sweep/")
    assert service.post("/balance/")["held"] == 700


@on("cashier")
def test_grant_is_for_one_use_and_one_amount(service, fake):
    grant = service.post("/issue/", {"amount": 700})["id"]
    for amount in (9000, 700, 700):
        service.post(f"/consume/{grant}", {"amount": amount})
    assert [charge["amount"] for charge in fake.charges] == [700]
