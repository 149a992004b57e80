"""One key in several requests at once, and a retry while the first request is in flight."""

import asyncio
from collections import Counter

from indoubt.probing.results import Measured, Measurement, Reading
from indoubt.probing.sender import Exchange
from indoubt.probing.session import Action, Session

AT_ONCE = 16
# When the retry follows, as a share of a request's time. A race may open only as the first request ends.
STAGGERS = (0.25, 0.5, 0.75, 0.95)
_FEWEST_TRIES = 3
_LANES = 2


def _heard(exchange: Exchange) -> bool:
    """A 500 is how some providers lose a race for the key."""
    return exchange.decided or exchange.status == 500


def _overlapped(action: Action) -> bool:
    """Whether two requests got past any rate limit, and were unanswered at the same time."""
    heard = sorted((one for one in action.exchanges if _heard(one)), key=lambda one: one.sent)
    return len(heard) > 1 and heard[1].sent < min(one.answered for one in heard)


def _beyond_expiry(session: Session, action: Action) -> bool:
    """Whether it has more effects than a key that expired on the way could explain."""
    began = min(one.sent for one in action.exchanges)
    lives = sorted(int((one.answered - began) / session.key_life) for one in action.exchanges)
    return (session.count(action) or 0) > 1 + min(lives[-1], sum(map(bool, lives)))


async def overlapping(session: Session) -> Reading:
    volleys: list[Action] = []
    retries: list[Action] = []

    async def lane() -> None:
        while len(volleys) < session.spec.tries and all(session.objects(action) < 2 for action in volleys):
            volleys.append(action := session.action())
            await session.together(action, AT_ONCE)

    async def retry(share: float) -> None:
        retries.append(action := session.action())
        await session.together(action, 2, gap=share * session.latency)

    # Against a rate limit, two volleys at a time would only take each other's share.
    await asyncio.gather(*map(retry, STAGGERS), *(lane() for _ in range(1 if session.sender.pauses else _LANES)))
    return lambda: _read(session, volleys, retries)


def _read(session: Session, volleys: list[Action], retries: list[Action]) -> Measured:
    doubled = [action for action in (*volleys, *retries) if (session.count(action) or 0) > 1]
    if proof := next((action for action in doubled if _beyond_expiry(session, action)), None):
        said = f"{len(proof.exchanges)} overlapping requests under one key had {session.count(proof)} effects"
        details = {"tries": len(volleys), "at_once": AT_ONCE}
        return {
            "concurrent_safe": Measurement(False, said, session.evidence(proof), details=details),
            "in_flight": Measurement("executed", "a duplicate in flight is executed"),
        }
    survived = [action for action in volleys if session.count(action) == 1 and _overlapped(action)]
    unlisted = [action for action in volleys if session.count(action) is None]
    if doubled or unlisted or len(survived) < _FEWEST_TRIES:
        if doubled:
            said = "there were duplicates, but their key may have expired first"
        elif unlisted:
            said = "the list and the replies disagree" if session.effects else "replies name no object to compare"
        else:
            said = f"in only {len(survived)} of {len(volleys)} tries did two requests get through together"
        return {"concurrent_safe": Measurement(None, said, session.evidence((doubled or unlisted or volleys)[0]))}

    counted = bool(session.effects)
    fewest = min(sum(map(_heard, action.exchanges)) for action in survived)
    said = f"survived {len(survived)} tries of {AT_ONCE} at once"
    if fewest < AT_ONCE:
        said += f", of which as few as {fewest} got through"
    details = {"tries": len(survived), "at_once": AT_ONCE}
    replies = (one for action in (*survived, *retries) for one in action.exchanges)
    refusals = Counter(one.status for one in replies if one.refused)
    if refusals:
        status = refusals.most_common(1)[0][0]
        in_flight = Measurement("rejected", f"rejected, with {status}", proven=counted, details={"status": status})
    else:
        in_flight = Measurement("replayed", "each duplicate got a success: it waited, or came too late", proven=counted)
    safe = Measurement(True, said, session.evidence(survived[0]), counted, details)
    return {"concurrent_safe": safe, "in_flight": in_flight}
