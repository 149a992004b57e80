"""An unknown needs a horizon. Without one it is permanent, and permanent unknowns become a queue nobody works."""

from collections.abc import Iterator

from indoubt import ANSWERS, CLOCK, STATUS, Action, Finding, Need, Scenario, Skip, Story, World, outcome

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
        by = "Past its horizon" if story.asked("clock") else "After `recover` has asked the provider"
        message = f"{by}, the action is still `{due.answer}` ({story.case})."
        fix = "Reconcile each unknown against the provider's records, and decide it on a conclusive answer."
        yield story.finding("stuck", message, story.asked("clock"), due, fix=fix)


def is_reconciled(story: Story) -> Iterator[Finding]:
    due = story.answer(DUE)
    assert story.fault
    if due.answer.undecided and not story.asked_provider(after=story.reply("submit") or story.fault):
        raise Skip("`recover` leaves unknowns to an operator. If they must end by themselves, state a `horizon`.")
    yield from is_decided(story)


async def make_unknown(action: Action, world: str) -> None:
    with action.outage(world):
        await action.submit_into_outage()


@scenario.experiment(is_decided, cases=World, needs=(HORIZON, CLOCK), alone=True)
async def past_the_horizon(action: Action, world: str) -> None:
    await make_unknown(action, world)
    assert action.subject.operation.horizon
    await action.advance_clock(action.subject.operation.horizon + 1)
    await action.quiet()
    await action.status(DUE, until=lambda answer: not answer.undecided)


# Only this world: a careful service may leave an empty lookup to an operator.
@scenario.experiment(is_reconciled, cases=lambda subject: [World.APPLIED] * (not subject.operation.horizon))
async def recovered(action: Action, world: str) -> None:
    await make_unknown(action, world)
    await action.quiet()
    await action.status(DUE)
