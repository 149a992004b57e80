"""Damage to a reply in transport. Toxiproxy does it, and the gate picks the reply by sending nothing else meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from indoubt.errors import Inconclusive
from indoubt.gate.faults import HoldReply, LoseReplies
from indoubt.runner.holds import Held, hold_together
from indoubt.runner.stage import Stage
from indoubt.vocabulary import Damage
from indoubt.waiting import poll

_SLICES = 12
_CLOSE_LIMIT = 5.0


@dataclass(eq=False, kw_only=True)
class Mishap(Held):
    hold: HoldReply
    damage: Damage
    warm_up: Callable[[], Awaitable[None]]

    @property
    def reply_kind(self) -> tuple[str, bool]:
        """Replies of one kind have heads of about one size."""
        return self.dispatch.actor.subject.effects[0].provider, isinstance(self.afterwards, LoseReplies)


def next_wave(waiting: Sequence[Mishap], capacity: int) -> list[Mishap]:
    """One toxic must suit them all. A reset goes alone, so that its connection is the one that was warmed."""
    first = waiting[0]
    alike = [one for one in waiting if one.damage is first.damage]
    if first.damage is not Damage.STALL:
        alike = [one for one in alike if one.reply_kind == first.reply_kind]
    return alike[: 1 if first.damage is Damage.RESET else capacity]


async def damage_together(stage: Stage, wave: Sequence[Mishap]) -> None:
    first, toxiproxy = wave[0], stage.rig.toxiproxy
    assert toxiproxy
    stage.rig.progress(f"losing an ack in transport: {first.damage}")
    async with AsyncExitStack() as undo:
        undo.callback(_hand_over, stage, wave)
        if first.damage is Damage.RESET:
            # Toxiproxy resets only a connection that was opened while it had such a toxic; it merely closes others.
            await undo.enter_async_context(toxiproxy.toxic("reset_peer", {}, dormant=True))
            await toxiproxy.close_connections()
            await first.warm_up()
        if not (landed := await hold_together(stage, wave)):
            return
        undo.callback(stage.rig.listeners.accepting.set)
        stage.rig.listeners.accepting.clear()
        trickle = min(0.4, (stage.spec.timeout or 2) / 4)
        await undo.enter_async_context(toxiproxy.toxic(*_toxic([one for one in wave if not one.miss], trickle)))
        for held in landed:
            held.dispatch.actor.note_fault(first.damage)
            held.hold.release(answer=True)
        if first.damage is Damage.SLICED:
            await asyncio.sleep(trickle)
        else:
            await _require_closed(stage, landed, first.damage)
        _hand_over(stage, wave)  # before the gate opens again, or a resend would find the spent hold


def _toxic(wave: Sequence[Mishap], trickle: float) -> tuple[str, dict[str, int]]:
    sizes = [mishap.hold.reply_size for mishap in wave]
    head = max(head for head, _ in sizes)
    body = max(0, min(map(sum, sizes)) - head)
    match wave[0].damage:
        case Damage.RESET:
            return "reset_peer", {}
        case Damage.STALL:
            return "latency", {"latency": 3_600_000}  # unlike `timeout`, it closes no other connection when removed
        case Damage.CUT:
            # With no body to cut, it ends inside the status code: some clients take half a header for a whole.
            return "limit_data", {"bytes": head + body // 2 if head and body else 2}
        case Damage.SLICED:
            longest = max(map(sum, sizes))
            return "slicer", {"average_size": longest // _SLICES + 1, "delay": int(trickle / _SLICES / 2 * 1e6)}


async def _require_closed(stage: Stage, landed: Sequence[Held], damage: Damage) -> None:
    stalled = damage is Damage.STALL
    limit = 1.5 * (stage.spec.timeout or 0) + 2 if stalled else _CLOSE_LIMIT
    await poll(lambda: not any(held.hold.open_calls for held in landed), limit)
    cause = "the service was still waiting, long past `service.timeout`" if stalled else "the connection stayed open"
    for held in landed:
        if held.hold.open_calls:
            held.miss = Inconclusive(f"The fault ({damage}) did not land: after {limit:g} s {cause}.")


def _hand_over(stage: Stage, wave: Sequence[Held]) -> None:
    for held in wave:
        held.hold.release(answer=False)
        stage.board.faults.pop(held.action, None)
        if held.afterwards and not held.miss:
            stage.board.faults[held.action] = held.afterwards
