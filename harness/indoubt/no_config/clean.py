"""The clean runs: they show what the command does, that it does so every time, and whether two can run at once."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from indoubt.errors import Inconclusive
from indoubt.gate.faults import Hold, asks_for_effect
from indoubt.history.events import Barred, Called, Routed
from indoubt.history.log import only
from indoubt.judge.story import Story
from indoubt.no_config.lanes import Lanes
from indoubt.no_config.session import Session
from indoubt.runner.control import CONTROL
from indoubt.vocabulary import COMMAND
from indoubt.wording import plural

_GIVE_STATE = "Have it keep that in `{data_dir}`, or pass `--setup CMD` to restore it before each experiment."
_FIX_SETUP = "Have `--setup` restore all of that. It runs with no shell: for `*` or `~`, write sh -c '...'."


@dataclass
class CleanRuns:
    stories: list[Story]
    side_by_side: bool


async def clean_runs(lanes: Lanes, may_overlap: bool) -> CleanRuns:
    """Raises Inconclusive, with the cause and the end of the command's output."""
    async with lanes.session(CONTROL, COMMAND, alone=True) as session:
        await session.set_up()
        reply = await session.run()
        first = session.story
        if not reply.succeeded:
            failure = f"The command failed with no fault ({reply.text.partition(':')[0]})."
            raise Inconclusive(" ".join([failure, *_troubles(first, lanes)]), session.output)
        if not first.all_effects:
            raise Inconclusive(_why_no_effect(first, lanes), session.output)

    if may_overlap:
        took = reply.at - lanes.history.events[reply.asked].at
        holds = [Hold(asks_for_effect, after_provider=False) for _ in range(2)]
        pair = await asyncio.gather(*(_overlapping(lanes, hold, holds, 3 * took + 2) for hold in holds))
        if len(alike := [story for story in pair if story and inventory(story) == inventory(first)]) == len(pair):
            return CleanRuns([first, *alike], side_by_side=True)

    async with lanes.session(CONTROL, COMMAND, alone=True) as session:
        await session.set_up()
        reply = await session.run()
        if not reply.succeeded or inventory(session.story) != inventory(first):
            raise Inconclusive(_why_different(first, session, reply.succeeded, lanes), session.output)
        return CleanRuns([first, session.story], side_by_side=False)


def inventory(story: Story) -> str:
    counts = Counter(f"{effect.provider} {effect.kind}" for effect in story.all_effects)
    return ", ".join(plural(count, what) for what, count in sorted(counts.items())) or "no effect"


async def _overlapping(lanes: Lanes, own: Hold, holds: list[Hold], limit: float) -> Story | None:
    """A run that waits at its first effect until the other is there too. A lock or a port that they share shows."""
    async with lanes.session(CONTROL, COMMAND, alone=False) as session:
        session.stage.board.faults[session.action] = own
        try:
            await session.set_up()
            await session.start()
            await session.reaches(lambda: all(hold.calls for hold in holds), limit)
            met = len(holds) == 2 and all(hold.calls for hold in holds)
            if not met:
                holds.clear()  # the other need not wait, and has not met this one either
            del session.stage.board.faults[session.action]
            own.release(answer=True)
            return session.story if (await session.finish()).succeeded and met else None
        except Inconclusive:
            return None  # the run alone that follows says why


def _why_different(first: Story, second: Session, succeeded: bool, lanes: Lanes) -> str:
    made = f"made {inventory(second.story)}" if succeeded else "failed"
    fix = _FIX_SETUP if lanes.job.setup else _GIVE_STATE
    return (
        f"The first clean run made {inventory(first)}, and the second {made}. The command seems to remember its "
        f"work somewhere that indoubt does not reset, and now holds the first run's work as done. {fix}"
    )


def _why_no_effect(story: Story, lanes: Lanes) -> str:
    causes = list(_troubles(story, lanes)) or [
        "It called a fake provider, but asked for nothing to be charged or sent."
        if story.calls
        else "No call reached a fake provider. If it did have work to do, it may be talking to the real one past the "
        "proxy: give it the fake's address, such as `{stripe.url}`, or `{smtp.host}` and `{smtp.port}`."
    ]
    fix = _FIX_SETUP if lanes.job.setup else _GIVE_STATE
    done = f"If it had nothing left to do, it remembers an earlier run. {fix}"
    return " ".join(["The command exited 0 and made no effect, so there is nothing to fault.", *causes, done])


def _troubles(story: Story, lanes: Lanes) -> Iterator[str]:
    yield from (barred.reason for barred in only(Barred, story.surroundings))
    for routed in [routed for routed in only(Routed, story.events) if (routed.status or 0) >= 400][-1:]:
        call = next(only(Called, [story.history.events[routed.call]]))
        yield f"The fake {call.provider} answered {call.route} with {routed.status}: {routed.error[:300]}"
    if not lanes.job.chat and any(call.provider == "openai" and not call.asks_for for call in story.calls):
        yield "The fake model says only `Done.`: script its replies and tool calls with `--chat FILE`."
