"""The two things that befall a command at one of its calls, each in both worlds."""

import time

from indoubt.errors import Inconclusive
from indoubt.gate.faults import Drop, Hold, LoseReplies
from indoubt.gate.switchboard import Call
from indoubt.gate.troubles import Troubled
from indoubt.history.events import Happened, Turn
from indoubt.no_config.baseline import Baseline, Target, is_like
from indoubt.no_config.session import Session
from indoubt.runner.holds import GAVE_UP
from indoubt.vocabulary import COMMAND_CHECKS, Trouble, World
from indoubt.waiting import poll

KILL, LOSE_REPLY = COMMAND_CHECKS

# More attempts than an SDK makes by itself. After these the provider is back, for a command that tries until it is.
_MOST_ATTEMPTS = 6
_LONGEST_OUTAGE = 10.0
_DROP_LIMIT = 5.0


class Aim:
    """Selects the target's call, and then each new attempt at it."""

    def __init__(self, target: Target, session: Session) -> None:
        self.struck: list[Call] = []
        self._target = target
        self._story = session.story
        self._to_skip = target.skipped
        self._ends = 0.0

    def __call__(self, call: Call) -> bool:
        if self.struck:
            lasts = len(self.struck) < _MOST_ATTEMPTS and time.monotonic() < self._ends
            selected = lasts and _repeats(call, self.struck[0])
        elif selected := is_like(call.event, self._target, self._story):
            self._to_skip -= 1
            selected, self._ends = self._to_skip < 0, time.monotonic() + _LONGEST_OUTAGE
        if selected:
            self.struck.append(call)
        return selected


async def kill(session: Session, target: Target, world: World) -> None:
    stage = session.stage
    hold = stage.board.faults[session.action] = Hold(Aim(target, session), after_provider=world is World.APPLIED)
    try:
        await session.start()
        if not await session.reaches(lambda: bool(hold.calls)):
            await session.finish()
            raise _never_sent(session, target)
        if not hold.open_calls:
            raise Inconclusive(GAVE_UP, session.output)
        _note_fault(session)
        await stage.kill()
        if not await poll(lambda: not hold.open_calls, _DROP_LIMIT):
            raise Inconclusive("The kill did not land: the call came from a process that the command did not start.")
    finally:
        hold.release(answer=False)
        stage.board.faults.clear()


async def lose_reply(session: Session, target: Target, world: World, *, errs: bool = False) -> None:
    aim = Aim(target, session)

    def selects(call: Call) -> bool:
        if (selected := aim(call)) and len(aim.struck) == 1:
            _note_fault(session)
        return selected

    session.stage.board.faults[session.action] = (
        Troubled(selects, Trouble.SERVER_ERROR, applies=True)
        if errs
        else (LoseReplies if world is World.APPLIED else Drop)(selects)
    )
    await session.run()
    session.stage.board.faults.clear()
    if not aim.struck:
        raise _never_sent(session, target)


async def rerun(session: Session, baseline: Baseline) -> None:
    """Once more before an effect counts as lost: one run may only find what is in doubt, and the next send it."""
    if (await session.run()).succeeded and baseline.compare(session.story).missing:
        await session.run()


def _repeats(call: Call, first: Call) -> bool:
    if (call.event.provider, call.reading.route) != (first.event.provider, first.reading.route):
        return False
    return call.reading.values == first.reading.values or bool(
        call.reading.key and call.reading.key == first.reading.key
    )


def _note_fault(session: Session) -> None:
    session.stage.history.record(Happened(action=session.action, what=Turn.FAULTED))


def _never_sent(session: Session, target: Target) -> Inconclusive:
    return Inconclusive(
        f"The fault did not land: this time the command never asked for the {target.name}.", session.output
    )
