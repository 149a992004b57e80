"""Retry an action whose outcome is unknown. It must not run twice, vanish, or look like an ordinary failure."""

from indoubt import (
    KILL,
    Action,
    Line,
    Policy,
    Scenario,
    World,
)
from indoubt_scenarios.shared.retrying import (
    ONLINE,
    ends_well,
    further_effects,
    further_effects_due_once,
    keeps_policy,
    retry_online,
)

scenario = Scenario(
    "retry-unknown",
    "A retry of an unknown is refused distinctly, or ends in one effect and a true answer.",
    needs=(KILL,),
)

CUT_OFF = "no reply gets through"


@scenario.experiment(ends_well, cases=World)
async def retried_after_a_kill(action: Action, world: str) -> None:
    await action.crash(world, Line.DEAF if world == World.APPLIED else Line.CUT)
    await action.retry(CUT_OFF)  # before anything can have settled the unknown
    await action.quiet()
    await action.reconnect()
    main = action.subject.effects[0]
    if len(action.effects) <= main.count or main.policy is Policy.NO_OMISSIONS:  # one duplicate is proof enough
        await retry_online(action)


@scenario.experiment(keeps_policy)
async def left_alone_after_a_kill(action: Action) -> None:
    await action.crash(World.APPLIED, Line.OPEN)  # a resend at start-up must be able to reach the ledger
    await action.quiet()


@scenario.experiment(ends_well)
async def retried_before_the_request_lands(action: Action) -> None:
    await action.submit_and_drop()
    await retry_online(action, late=True)


@scenario.experiment(ends_well)
async def retried_after_a_lost_ack(action: Action) -> None:
    await action.submit_and_lose_acks()  # the service lives, so a retry loop of its own reaches the ledger
    await retry_online(action)


@scenario.experiment(lambda story: (), cases=further_effects_due_once)  # `status` does not speak for these
async def retried_after_a_kill_at_the(action: Action, name: str) -> None:
    effect, last = further_effects(action.subject)[name]
    await action.crash(World.APPLIED, Line.OPEN, effect, last=last)
    await action.quiet()
    await action.reconnect()
    await action.retry(ONLINE)
