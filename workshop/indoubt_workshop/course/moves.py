"""What a learner can do to a running service."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from indoubt import Live, LiveAction, World

_HOURS_AWAY = 25
_COPIES = 8
_OUTAGE = ((2500, World.APPLIED), (4000, World.NEVER_ARRIVED), (1200, World.APPLIED))


@dataclass(frozen=True)
class Scene:
    live: Live
    subject: str

    def order(self, amount: int = 2500) -> LiveAction:
        name = f"order-{len(self.live.actions) + 1}"
        return self.live.action(self.subject, id=name, amount=amount, email="ada@example.com")

    @property
    def first(self) -> LiveAction:
        return self.live.actions[0]


@dataclass(frozen=True)
class Move:
    name: str
    caption: str
    options: Mapping[str, str]  # the words on each button, by the choice that it makes
    play: Callable[[Scene, str], Awaitable[object]]


def _plain(name: str, button: str, caption: str, play: Callable[[Scene], Awaitable[object]]) -> Move:
    return Move(name, caption, {"go": button}, lambda scene, _: play(scene))


async def _choose(scene: Scene, world: str) -> None:
    scene.first.choose(World[world])


async def _raise(scene: Scene) -> None:
    scene.first.change(amount=9000)
    await scene.first.perform("submit", "$90, same id")


async def _outage(scene: Scene) -> None:
    for amount, world in _OUTAGE:
        order = scene.order(amount)
        await order.lose("submit", world, order.values["id"])


def _resolve(number: int) -> Move:
    return Move(
        f"Order {number}",
        f"Look for `order-{number}` in the ledger. Did Stripe charge it?",
        {"applied": "It was billed", "not_applied": "It was not billed"},
        lambda scene, verdict: scene.live.actions[number - 1].perform(f"resolve.{verdict}", f"order-{number}"),
    )


async def _retry_all(scene: Scene) -> None:
    for order in scene.live.actions:
        await order.perform("retry", order.values["id"])


MOVES = {
    "hold": _plain(
        "Hold",
        "Send it, and hold the request",
        "The service is about to call its provider. Catch that request on the wire.",
        lambda scene: scene.order().hold("submit"),
    ),
    "world": Move(
        "World",
        "The service is waiting, and will never hear back. You decide what really happens. It cannot tell which.",
        {World.APPLIED.name: "The provider applies it", World.NEVER_ARRIVED.name: "It never arrives"},
        _choose,
    ),
    "kill": _plain(
        "Kill",
        "Kill the process",
        "A deploy, or a machine out of memory. SIGKILL runs no handler and no `finally`.",
        lambda scene: scene.live.kill(),
    ),
    "restart": _plain(
        "Restart",
        "Restart it",
        "A new process has only its database to go by. Watch what it believes.",
        lambda scene: scene.live.restart(),
    ),
    "day": _plain(
        "Wait",
        f"Let {_HOURS_AWAY} hours pass",
        "The service's clock and the provider's move together.",
        lambda scene: scene.live.advance_clock(_HOURS_AWAY * 3600),
    ),
    "retry": _plain(
        "Retry",
        "Retry",
        "The caller never got an answer, so it does what every caller does.",
        lambda scene: scene.first.perform("retry"),
    ),
    "submit": _plain(
        "Pay",
        "Pay $25",
        "An ordinary payment, with no fault.",
        lambda scene: scene.order().perform("submit", "$25"),
    ),
    "raise": _plain(
        "Change", "Pay $90 under the same id", "The basket has grown. The order id has not changed.", _raise
    ),
    "issue": _plain(
        "Approve", "Approve $25", "A person allows one purchase.", lambda scene: scene.order().perform("issue")
    ),
    "consume": _plain(
        "Hold",
        "Use it, and hold the request",
        "The agent spends its approval. Keep that charge waiting on the wire.",
        lambda scene: scene.first.hold("consume"),
    ),
    "replay": _plain(
        "Replay",
        "Use it again",
        "The agent has heard nothing, and presents the same approval again.",
        lambda scene: scene.first.perform("consume", "replay"),
    ),
    "release": _plain(
        "Release",
        "End the hold",
        "Nothing is lost this time. What you held reaches Stripe, and is answered.",
        lambda scene: scene.first.release(),
    ),
    "reserve": _plain(
        "Reserve", "Reserve $25", "The money is set aside first.", lambda scene: scene.order().perform("reserve")
    ),
    "hammer": _plain(
        "Hammer",
        f"Settle it {_COPIES} times at once",
        "Hold every call to Stripe, so that all of them overlap.",
        lambda scene: scene.first.hold("settle", _COPIES),
    ),
    "outage": _plain(
        "Outage", "Take three orders", "No reply from Stripe gets through. Some of the requests do.", _outage
    ),
    **{f"resolve-{number}": _resolve(number) for number in range(1, len(_OUTAGE) + 1)},
    "retry-all": _plain(
        "Retry", "Retry all three", "You have been through the queue. The customers return.", _retry_all
    ),
}
