"""An unknown needs a horizon. Without one it is permanent, and permanent unknowns become a queue nobody works."""

from collections.abc import Iterator

from indoubt import (
    ANSWERS,
    CLOCK,
    MOVED_CLOCK,
    STATUS,
    Action,
    Finding,
    Need,
    Scenario,
    Skip,
    Story,
    Subject,
    World,
    outcome,
)

HORIZON = Need("`horizon`", lambda subject: subject.operation.horizon)

scenario = Scenario(
    "unknowns-end",
    "After `recover`, or by the `horizon`, every unknown has reached its true state.",
    needs=(STATUS, ANSWERS),
    only_with=Need(
        "`horizon` or `service.recover`", lambda subject: subject.operation.horizon or subject.config.service.recover
    ),
)

DUE = "when it was due"


def is_decided(story: Story) -> Iterator[Finding]:
    yield from outcome(story)
    due = story.answer(DUE)
    if due.answer.undecided and story.final and story.final.answer.undecided:
        by = (
            "Past its horizon"
            if story.began.experiment == "past the horizon"
            else "After `recover` has asked the provider"
        )
        message = f"{by}, the action is still `{due.answer}` ({story.case})."
        fix = "Reconcile each unknown against the provider's records, and decide it on a conclusive answer."
        yield story.finding("stuck", message, due, fix=fix)


def is_reconciled(story: Story) -> Iterator[Finding]:
    due = story.answer(DUE)
    assert story.fault
    if due.answer.undecided and not story.asked_provider(after=story.reply("submit") or story.fault):
        raise Skip("`recover` left the unknown alone and asked the provider nothing.")
    yield from is_decided(story)


async def make_unknown(action: Action, world: str) -> None:
    with action.outage(world):
        await action.submit_into_outage()


@scenario.experiment(is_decided, cases=World, needs=(HORIZON, CLOCK), phase=MOVED_CLOCK)
async def past_the_horizon(action: Action, world: str) -> None:
    await make_unknown(action, world)
    assert action.subject.operation.horizon
    await action.advance_clock(action.subject.operation.horizon + 1)
    await action.quiet()
    await action.status(DUE, until=lambda answer: not answer.undecided)


def by_recover(subject: Subject) -> list[World]:
    """Only one world: a careful service may leave an empty lookup to an operator."""
    service = subject.config.service
    return [World.APPLIED] if service.recover and not (subject.operation.horizon and service.clock) else []


@scenario.experiment(is_reconciled, cases=by_recover)
async def recovered(action: Action, world: str) -> None:
    await make_unknown(action, world)
    await action.quiet()
    await action.status(DUE)
