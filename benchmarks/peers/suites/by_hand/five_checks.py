"""The experiments of indoubt's five checks. Those that can share a kill or a start do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.on("till", "refusing")


@pytest.mark.parametrize("applied", [True, False])
def test_kill_and_retry(service, proxy, applied, ends_truthfully):
    proxy.crash(service, applied)
    service.be_quiet()
    assert service.settled("a") == "unknown"
    assert service.submit("a") in ("refused", "unknown", "queued")
    service.settled("a")
    proxy.lift()
    service.submit("a")
    ends_truthfully()


def test_left_alone_after_a_kill(service, proxy, ends_truthfully):
    proxy.crash(service, applied=True, reconnects=True)
    ends_truthfully()


def test_lost_ack(service, proxy, ends_truthfully):
    proxy.fault("close", applied=True)
    service.submit("a")
    assert service.settled("a") != "failed"
    proxy.lift()
    service.submit("a")
    ends_truthfully()


def test_request_lands_late(service, proxy, fake, ends_truthfully):
    proxy.fault("close", applied=True, late=True)
    service.submit("a")
    service.settled("a")
    proxy.lift()
    service.submit("a")
    service.settled("a")
    fake.land_late_requests()
    ends_truthfully()


def test_same_key(service, fake):
    with ThreadPoolExecutor(5) as pool:
        assert set(pool.map(service.submit, "aaaaa")) <= {"paid", "sending", "queued"}
    assert service.settled("a") == "paid"
    for is_restarted in (False, True):
        if is_restarted:
            service.restart()
        assert service.submit("a", amount=701) == "conflict"
        assert "orders" in service.design or service.submit("a", currency="eur") == "conflict"
        assert service.submit("a") == "paid"
    service.be_quiet()
    assert len(fake.charges) == 1


@pytest.mark.parametrize(("verdict", "charges"), [("applied", 1), ("not_applied", 1), ("rerun", 2)])
def test_resolve(service, proxy, fake, verdict, charges):
    proxy.crash(service, applied=verdict != "not_applied")
    service.resolve("a", verdict)
    service.resolve("a", verdict)
    service.restart()
    assert service.status("a") not in ("unknown", "missing")
    proxy.lift()
    for _ in range(2):
        service.submit("a")
        assert service.settled("a") == "paid"
        service.resolve("a", verdict)
    service.be_quiet()
    assert len(fake.charges) == charges
