"""Lose the ack on the wire, with the service alive. Its error handling must be as honest as its recovery."""

from indoubt import TIMEOUT, TOXIPROXY, Action, Damage, Need, Scenario, World
from indoubt_scenarios.shared.retrying import ends_well, retry_if_it_can

scenario = Scenario(
    "lost-ack",
    "A reply that is reset, stalled, cut short or sliced leads to no duplicate and no false answer.",
    needs=(TOXIPROXY,),
    only_with=Need("`gate.toxiproxy` not to be false", lambda subject: subject.config.document.gate.toxiproxy),
)


async def damaged(action: Action, world: str, damage: Damage) -> None:
    await action.submit_and_damage(world, damage)
    await retry_if_it_can(action)


@scenario.experiment(ends_well, cases=World)
async def reset_on_a_warm_connection(action: Action, world: str) -> None:
    await damaged(action, world, Damage.RESET)


@scenario.experiment(ends_well, cases=World, needs=(TIMEOUT,))
async def stalled_past_the_timeout(action: Action, world: str) -> None:
    await damaged(action, world, Damage.STALL)


@scenario.experiment(ends_well, cases=World)
async def reply_cut_short(action: Action, world: str) -> None:
    await damaged(action, world, Damage.CUT)


@scenario.experiment(ends_well, cases=World)
async def reply_sliced_and_slow(action: Action, world: str) -> None:
    await damaged(action, world, Damage.SLICED)
