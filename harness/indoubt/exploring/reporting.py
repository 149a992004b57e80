"""What a search concludes, as a run that every report can show."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from indoubt.exploring.rounds import EXPLORE
from indoubt.exploring.search import Failure, Search
from indoubt.history.events import Happened, Turn
from indoubt.history.log import History, only
from indoubt.judge.results import Result
from indoubt.vocabulary import Verdict
from indoubt.wording import plural

_MOST_DOUBTS_SHOWN = 3


def standing_failure(search: Search) -> Failure | None:
    others = (one for one in (*search.unreproduced, search.unconfirmed) if one and one.is_proven)
    return search.failure or next(others, None)


def result_of(search: Search, history: History, operation: str, again: str, saved: Path | None) -> Result:
    """`again` is the command that repeats the search."""
    judged, failure, suspect = search.tally.judged[operation], standing_failure(search), search.unconfirmed
    watched = min((one.seconds for one in only(Happened, history.events) if one.what is Turn.QUIET), default=0.0)
    result = Result(EXPLORE, operation, Verdict.PASS, experiments=judged, watched=round(watched, 2), repeat=again)
    if failure and failure.schedule.operation == operation:
        repeat = shlex.join(["indoubt", "replay", str(saved)]) if saved and failure.reproduced else again
        return replace(result, verdict=Verdict.FAIL, findings=(failure.finding,), repeat=repeat)
    if search.interrupted:
        return result.unfinished()
    if suspect and suspect.schedule.operation == operation:
        reason = "A schedule failed in a shared round, and the budget ran out before it could be confirmed alone."
        detail = f"{suspect.schedule}\n{suspect.finding.message}"
        return replace(result, verdict=Verdict.INCONCLUSIVE, reason=reason, detail=detail)
    if not judged:
        return replace(result, verdict=Verdict.INCONCLUSIVE, reason="No schedule could be judged.")
    return result


def notes_of(search: Search, again: str) -> Iterator[str]:
    tally = search.tally
    yield (
        f"Judged {tally.judged.total()} of {plural(tally.tried.total(), 'schedule')} in {plural(tally.rounds, 'round')}"
        f"; in {tally.missed} a fault did not land. To repeat the search: {again}"
    )
    for reason, count in tally.doubts.most_common(_MOST_DOUBTS_SHOWN):
        yield f"{plural(count, 'schedule')} not judged: {reason}"
    for one in search.unreproduced:
        yield f"A `{one.finding.kind}` finding of a shared round did not reproduce alone: {one.schedule}"
    if search.unconfirmed:
        ending = "The search was interrupted" if search.interrupted else "The budget ran out"
        yield f"{ending} before this was confirmed alone or shrunk: {search.unconfirmed.schedule}"
    if search.failure and not search.failure.shrunk:
        yield "The search ended while shrinking, so a shorter schedule may fail too. A larger --budget gives it time."
