"""Evidence confluence: every generated order and repeat of two pieces of news must end as reviewed."""

import uuid
from contextlib import closing, contextmanager, nullcontext

import pytest
from deployment.service import Service
from pytest_obligation.interleavings import EvidenceConfluence, EvidenceExpectation, EvidenceSession

DECLINED = "requires_payment_method"


@pytest.mark.on("kiosk")
@pytest.mark.parametrize(
    ("rival", "before", "alone"), [("old_decline", "pending", "pending"), ("verdict", "unknown", "failed")]
)
def test_news_converges(spec, fake, rival, before, alone):
    if rival == "verdict" and "by_intent" in spec["design"]:
        pytest.skip("it finds a sale only by the reply")

    def expect(state):
        mails = int(state == "paid" and "receipt" in spec["design"])
        return EvidenceExpectation(observation=state, effects={"charges": 1, "mails": mails})

    @contextmanager
    def bind():
        sale = uuid.uuid4().hex

        def prepare():
            fake.reset()
            fake.outcome = DECLINED
            service.submit(sale)
            fake.outcome, fake.then_errs = "processing", before == "unknown"
            service.submit(sale)

        facts = {
            "success": lambda: service.call_back(fake.charges[0], "succeeded"),
            "old_decline": lambda: service.call_back(fake.declines[0], DECLINED),
            "verdict": lambda: service.resolve(sale, "not_applied"),
        }
        states = {(): before, (rival,): alone, ("success",): "paid", ("success", rival): "paid"}
        yield EvidenceSession(
            prepare=prepare,
            facts={name: facts[name] for name in ("success", rival)},
            observe=lambda: service.status(sale),
            expectations={frozenset(seen): expect(state) for seen, state in states.items()},
            recover=service.restart,
            advance=lambda seconds: None,
            effects=lambda: {"charges": len(fake.charges), "mails": len(fake.mails)},
            actor_scope=nullcontext,
        )

    scenario = EvidenceConfluence(
        name=rival,
        bind=bind,
        facts=("success", rival),
        no_ordered_pair_because="Each callback already arrives on a connection of its own.",
        no_retry_because="The kiosk never sends a payment again by itself.",
    )
    with closing(Service(spec, fake.url).start()) as service:
        for history in scenario.histories():
            scenario.run(history)
