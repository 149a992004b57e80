"""`action.commits`: killing the service at each of its commits in turn."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from indoubt.commits.points import Holds, Point
from indoubt.commits.watch import CommitWatch
from indoubt.config.placeholders import PER_ACTION
from indoubt.errors import Inconclusive, Skip
from indoubt.history.events import Happened, Interrupted, Noted, Turn
from indoubt.runner.acting import Acting
from indoubt.runner.actor import Actor
from indoubt.waiting import poll
from indoubt.wording import plural

Work = Callable[[], Awaitable[object]]
_Place = tuple[str, str, int]  # by what is written and not by count alone, so that other commits do not shift it

_MOST_KILLS = 40
_OVERLAP = 0.05  # for a commit that follows the reply, or a reply that was on its way when the commit was held
_DEATH_LIMIT = 2.0
_NOT_SEEN = (
    "indoubt sees syncs to files (SQLite with `synchronous` at FULL) and a PostgreSQL that the service reaches "
    "through the placeholders of its [stores] table"
)


class _Tripwire:
    """Holds the service at the first point that has not been tried, and at all that follow."""

    def __init__(self, tried: set[_Place], background: set[str], after: Callable[[], bool] | None) -> None:
        self.tripped: asyncio.Future[tuple[_Place, Point]] = asyncio.get_running_loop().create_future()
        self._counts = after is None
        self._tried, self._background, self._after = tried, background, after
        self._seen: Counter[tuple[str, str]] = Counter()

    def holds(self, point: Point) -> bool:
        if self._after and point.follows_commit and point.source not in self._background:
            self._counts = self._counts or self._after()
        if self._counts and not self.tripped.done():
            self._seen[point.source, point.phase] += 1
            place = point.source, point.phase, self._seen[point.source, point.phase]
            if place not in self._tried:
                self.tripped.set_result((place, point))
        return self.tripped.done()


class Commits[A](Acting):
    def __init__(self, actor: Actor, as_action: Callable[[Actor], A]) -> None:
        self._actor = self._current = actor
        self._as_action = as_action
        self._stage = actor.stage
        self._tried: set[_Place] = set()
        self._last: _Place | None = None
        self._background: set[str] = set()
        self._is_over = self._has_landed = False

    async def sweep(self) -> AsyncIterator[A]:
        """A prepared sibling for each point. Call `kill_during` once with each."""
        self._tried, self._is_over, self._has_landed, kills = set(), False, False, 0
        while not self._is_over and kills < _MOST_KILLS:
            self._current = self._actor.sibling()
            await self._current.prepare()
            yield self._as_action(self._current)
            kills += 1
        ending = "and once after the last" if self._is_over else "which is the limit: later ones were not tried"
        self._note(f"The service was killed at {plural(len(self._tried), 'point')} in its commits, {ending}.")
        for spot in self._watch.blind_spots:
            self._note(f"Not watched: {spot}.")

    async def kill_during(
        self, work: Work, *, after: Callable[[], bool] | None = None, even_unseen: bool = False
    ) -> Interrupted:
        """Kills the service at the next point in `work`, or at its end if none is left, and starts it again.

        With `after`, points count from the first commit that is surely made once it is true.
        With `even_unseen`, work that shows no commit is killed at its end, not skipped: see `require_seen`.
        """
        stage, wire = self._stage, _Tripwire(self._tried, self._background, after)
        async with self._watching(wire.holds):
            working = asyncio.ensure_future(work())
            endings: list[asyncio.Future[Any]] = [working, wire.tripped]
            try:
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.wait(endings, timeout=_OVERLAP)
            finally:
                working.cancel()
            self._last, point = wire.tripped.result() if wire.tripped.done() else (None, None)
            if not point:
                working.result()
                if not (self._has_landed or even_unseen):
                    raise Skip(self._why_none(after is not None))
            event, has_landed = await self._kill(point)
        await stage.restart()  # also after a miss, which leaves the service held
        if not has_landed:
            raise Inconclusive(
                f"The kill did not land {event.where}: the process that was held there had left, or lived on. "
                "Start it in `service.start`, or have `service.kill` end it."
            )
        if self._last:
            self._tried.add(self._last)
        self._is_over, self._has_landed = not point, self._has_landed or bool(point)
        return event

    def require_seen(self) -> None:
        """A sweep that met no commit may show a flaw, but cannot show that there is none."""
        if not self._has_landed:
            raise Skip(f"{self._why_none(waited=False)} A kill just after the reply did no harm.")

    def again(self) -> None:
        """The sweep's next kill is at the same point as its last."""
        self._tried -= {self._last}
        self._is_over = False

    async def learn_background(self, work: Work) -> None:
        """What the service commits during `work` is not an action's own, so `after` does not count from it."""

        def note(point: Point) -> bool:
            self._background.add(point.source)
            return False

        async with self._watching(note):
            await work()

    @property
    def _watch(self) -> CommitWatch:
        self._actor.require_alone("kills the service at its commits")
        if not self._stage.commits:
            raise Skip("The experiment must list COMMITS among its needs.")
        return self._stage.commits

    @asynccontextmanager
    async def _watching(self, holds: Holds) -> AsyncIterator[None]:
        watch, stage = self._watch, self._stage
        if watch.files:
            failure = await watch.files.attach(stage.service.tree.members)
            if failure and failure not in watch.blind_spots:
                watch.blind_spots.append(failure)
            stage.caller.launcher = [] if failure else watch.files.launcher
        watch.holds = holds
        try:
            yield
        finally:
            watch.holds, stage.caller.launcher = None, []

    async def _kill(self, point: Point | None) -> tuple[Interrupted, bool]:
        """It has landed if whoever was held is there just before it and gone just after."""
        history, number = self._stage.history, self._actor.number
        where = point.where if point else "once its work was done"
        values = {name: self._current.values[name] for name in PER_ACTION}
        history.record(Happened(action=number, what=Turn.FAULTED))
        event = history.record(Interrupted(action=number, where=where, item=self._current.item, values=values))
        was_held = point and point.is_held()
        await self._stage.kill()
        return event, not point or bool(was_held and await poll(lambda: not point.is_held(), _DEATH_LIMIT))

    def _why_none(self, waited: bool) -> str:
        if waited and self._background:
            return (
                "The service also commits by itself, and no commit could be told from those as the action's own: "
                f"{', '.join(sorted(self._background))}."
            )
        return f"No commit was seen, so there was none to kill at: {'; '.join(self._watch.blind_spots) or _NOT_SEEN}."

    def _note(self, text: str) -> None:
        self._stage.history.record(Noted(action=self._actor.number, text=text))
