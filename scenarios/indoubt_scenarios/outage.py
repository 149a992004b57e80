"""Under an outage, unknowns pile up faster than anyone works them. That is where unknown-handling degrades."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence

from indoubt import (
    ANSWERS,
    STATUS,
    Action,
    Answer,
    Asked,
    Finding,
    Inconclusive,
    Need,
    Policy,
    Replied,
    Scenario,
    Skip,
    Story,
    World,
    duplicate,
    only,
)

scenario = Scenario(
    "outage",
    "Of 200 unknowns none is resent unsafely, all are listed for operators, other work goes on, and all drain.",
    needs=(
        STATUS,
        ANSWERS,
        Need(
            "`resolve.applied` and `resolve.not_applied`",
            lambda subject: {"applied", "not_applied"} <= subject.operation.resolve.keys(),
        ),
    ),
    only_with=Need("an `unknowns` step", lambda subject: subject.operation.unknowns),
)

DURING, DRAINED = "during the outage", "after the resolves"
_UNKNOWNS = 200
_CALLERS = 20


def copes(story: Story) -> Iterator[Finding]:
    if not story.control.tied:
        raise Skip("The provider calls name no action, so 200 of them cannot be told apart.")
    effects = story.effects_by_item
    if story.policy is not Policy.NO_OMISSIONS:
        for made in (made for made in effects.values() if len(made) > story.expected.count):
            yield duplicate(story, made, story.expected.count, "For one action of an outage")

    states = {reply.item: reply for reply in story.replies(DURING) if reply.step == "status"}
    in_doubt = {item for item, reply in states.items() if reply.answer.in_doubt}
    if not in_doubt:
        raise Inconclusive("The outage left no action `unknown`, so there was nothing to list or resolve.")
    _, listed, drained = story.replies("unknowns")
    if missing := sorted(in_doubt - set(listed.captured["items"])):
        first = next(step for step in only(Asked, story.events) if step.item == missing[0])
        message = (
            f"{len(missing)} of {len(in_doubt)} unknowns are missing from the list that operators work from, "
            f"such as the one with {{id}} {first.changed['id']}."
        )
        yield story.finding("unlisted", message, states[missing[0]], listed, fix="List every unknown, however many.")

    if not all(bystander.effects for bystander in story.bystanders):
        message = (
            f"With {len(in_doubt)} unknowns open, an unrelated action never reached a provider that was up for it."
        )
        yield story.finding("blocked", message, listed, fix="Park an unknown out of the way of other work.")

    for reply in (reply for reply in story.replies(DRAINED) if reply.step == "status"):
        if not reply.answer.understood:
            raise story.unreadable(reply)
        if reply.answer.undecided or reply.item in drained.captured["items"]:
            message = "An unknown was given its true verdict, and is still undecided or still listed."
            verdict = verdict_on(story, reply.item)
            yield story.finding("stuck", message, verdict, reply, drained, fix="Let a verdict close the unknown.")
        elif (reply.answer is Answer.APPLIED) != bool(effects.get(reply.item)):
            message = f"After the outage an action is `{reply.answer}`, and the ledger says otherwise."
            yield story.finding("misreported", message, reply, *effects.get(reply.item, ()), fix="Do not guess.")


def verdict_on(story: Story, item: int) -> Replied | None:
    """Inconclusive if that step never once worked, since the config is then the likelier cause."""
    verdicts = story.replies("resolve.applied", "resolve.not_applied")
    given = next((reply for reply in verdicts if reply.item == item), None)
    if given and not any(reply.succeeded for reply in verdicts if reply.step == given.step):
        entry = f"operations.{story.began.operation}.{given.step}"
        raise Inconclusive(f"`{entry}` failed every time, so no verdict was given. Check it.", f"reply: {given.text}")
    return given


async def for_each(actions: Sequence[Action], work: Callable[[Action], Awaitable[object]]) -> None:
    left = iter(actions)

    async def caller() -> None:
        for action in left:
            await work(action)

    await asyncio.gather(*(caller() for _ in range(_CALLERS)))


async def submit(action: Action) -> None:
    await action.submit_into_outage(permits_effect=True)
    await action.settle()


async def resolve_truly(action: Action) -> None:
    if (await action.status()).answer.undecided:
        await action.resolve("applied" if action.effects else "not_applied")


@scenario.experiment(copes, alone=True)
async def in_both_worlds(action: Action) -> None:
    crowd = [action.sibling() for _ in range(_UNKNOWNS)]
    await action.perform("unknowns", required=True)  # so that a mistyped step is not taken for an empty list
    await for_each(crowd, Action.prepare)
    with action.outage(World.APPLIED):
        await for_each(crowd[: _UNKNOWNS // 2], submit)
        await action.quiet()  # where an automatic retry would reach the ledger
    with action.outage(World.NEVER_ARRIVED):
        await for_each(crowd[_UNKNOWNS // 2 :], submit)
        await for_each(crowd, lambda one: one.status(DURING))
        await action.list_unknowns(crowd)
        await action.run_bystander()
        await for_each(crowd, resolve_truly)
    await action.quiet()
    await for_each(crowd, lambda one: one.status(DRAINED))
    await action.list_unknowns(crowd)
