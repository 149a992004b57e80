"""Process histories: each death or failure, then recovery, must end where normal operation does."""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from deployment.service import Service
from pytest_obligation.process_histories import (
    ProcessHistory,
    assert_process_deaths_converge,
    fault_environment,
    fault_happened,
)
from pytest_obligation.profiles.durable_retention import Retention, assert_retention_preserves_non_terminal_work

on = pytest.mark.on
CHILD = str(Path(__file__).with_name("child.py"))
DEATHS = ("before_send", "after_send")
BAD_REPLIES = ("lands_late", "garbage_200", "garbage_409", "garbage_500", "garbage_502")


@pytest.fixture
def converges(spec, fake):
    def check(recover, deaths=(), failures=(), act=lambda service: service.submit("a"), seam="/v1/"):
        def run(point):
            fake.reset()
            service = stack.enter_context(closing(Service(spec, fake.url)))
            marker = Path(service.data.name) / "fault"
            service.start(CHILD, fault_environment(point, marker) | {"SEAM": seam})
            act(service)
            service.settled("a")
            service.is_faulted = fault_happened(marker)
            if point in deaths and service.is_faulted:
                service.process.wait()
            return service, int(service.is_faulted)

        def observe(service):
            held = service.post("/balance/").get("held") if service.family == "cashier" else 0
            return service.status("a"), len(fake.charges), len(fake.mails), held

        def restart_and_recover(service):
            if service.process.poll() is not None:
                Service.start(service)
            if service.is_faulted:
                service.be_quiet()
            recover(service, fake)

        mails = int(not {"announces", "receipt"}.isdisjoint(spec["design"]))
        points = {"death_points": deaths, "failure_points": failures}
        bindings = {"run": run, "observe": observe, "recover": restart_and_recover}
        outcomes = {"initial": ("missing", 0, 0, 0), "expected": ("paid", 1, mails, 0)}
        assert_process_deaths_converge(ProcessHistory(name=spec["name"], **points, **bindings, **outcomes))

    with ExitStack() as stack:
        yield check


def retry_then_resolve(service, fake):
    """A service that parks an unknown converges only if recovery includes its operator."""
    if "orders" in service.design and service.status("a") == "unknown":
        service.submit("b")
    service.submit("a")
    state = service.settled("a")
    fake.land_late_requests()
    if state == "unknown":
        service.resolve("a", "applied" if fake.charges else "not_applied")
        service.submit("a")
        service.settled("a")


def deliver(service, fake):
    service.call_back(fake.charges[0], "succeeded")


def sweep_then_deliver(service, fake):
    service.post("/sweep/")
    service.call_back(fake.charges[0], "succeeded", "charge.succeeded")


@on("till", "refusing")
def test_deaths(converges, spec):
    converges(retry_then_resolve, DEATHS + ("after_queueing",) * ("queue" in spec["design"]))


@on("till", "refusing")
def test_lost_ack(converges):
    converges(retry_then_resolve, failures=("reply_lost",))


@on("till")
def test_bad_replies(converges):
    converges(retry_then_resolve, failures=BAD_REPLIES)


@on("kiosk", design="receipt")
def test_deaths_in_the_callback(converges, fake, spec):
    deaths = DEATHS[:1] if "unkeyed_receipt" in spec["design"] else DEATHS  # that design makes no promise past the send
    converges(deliver, deaths, act=lambda service: (service.submit("a"), deliver(service, fake)), seam="/emails")


@on("cashier")
def test_the_books(converges):
    converges(sweep_then_deliver, ("after_send",), ("reply_lost",))


@on("till", design="never_asks")
def test_retention(spec, fake):
    fake.reset()
    fake.then_errs = True
    with closing(Service(spec, fake.url).start()) as service:
        retention = Retention(
            name=spec["name"],
            make_non_terminal=lambda: service.submit("a"),
            make_prunable=lambda: pytest.fail("the till prunes nothing, so that proof is not run"),
            run_retention=lambda: service.post(f"/clock/{40 * 24 * 3600}"),
            still_exists=lambda _: service.status("a") == "unknown",
        )
        assert_retention_preserves_non_terminal_work(retention)
