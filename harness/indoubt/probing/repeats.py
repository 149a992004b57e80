"""A key used again, one request after another: as it was, with another payload, reordered, and after a hang-up."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from indoubt.probing.results import Measured, Measurement, Reading
from indoubt.probing.session import Action, Session

KEYS = 3  # for each question, so that one lucky answer does not settle it
ATTEMPTS = 3
HANG_UP_RETRIES = 4
_FIELDS = (("amount", "price"), ("text",), ("email",))
_REPLAY_HEADER_WORDS = ("replay", "cached")


async def undisturbed[T: tuple[Action, ...]](session: Session, trial: Callable[[], Awaitable[T]]) -> T:
    """A pause or a failure in the middle of a trial clouds it, so it is made again with a new key."""
    if _is_clear(actions := await trial()):
        return actions
    async with session.alone:  # together they would run into the limit again
        for _ in range(ATTEMPTS - 1):
            if _is_clear(actions := await trial()):
                break
    return actions


def _is_clear(actions: tuple[Action, ...]) -> bool:
    first, *later = (exchange for action in actions for exchange in action.exchanges)
    return first.accepted and all(exchange.decided and not exchange.delayed for exchange in later)


def executed_again(session: Session, action: Action) -> bool | None:
    count = session.count(action)
    if count is not None and count > 1:
        return None if session.outlived(action) else True
    answered = action.exchanges[0].accepted and all(exchange.decided for exchange in action.exchanges)
    return False if count == 1 and answered else None


async def in_sequence(session: Session) -> Reading:
    async def trial() -> tuple[Action]:
        action = session.action()
        for _ in range(3):
            await session.send(action)
        return (action,)

    actions = [action for (action,) in await asyncio.gather(*(undisturbed(session, trial) for _ in range(KEYS)))]
    first, repeat, _ = max(actions, key=lambda action: action.exchanges[1].decided).exchanges
    session.repeat_status = repeat.status

    def read() -> Measured:
        outcomes = [executed_again(session, action) for action in actions]
        if True in outcomes:
            twice = actions[outcomes.index(True)]
            said = f"one key sent 3 times had {session.count(twice)} effects"
            replayed = [session.same_object(twice.exchanges[0], later) for later in twice.exchanges[1:]]
            if all(replayed):
                said += ", although the reply was replayed"
            elif any(replayed):
                said += ": only one of the repeats got the first reply"
            return {"deduplicates": Measurement(False, said, session.evidence(twice))}
        if False not in outcomes or any((session.count(action) or 0) > 1 for action in actions):
            unclear = actions[outcomes.index(None)]
            return {"deduplicates": Measurement(None, why_unclear(session, unclear), session.evidence(unclear))}
        flags = [
            name.lower()
            for name, value in repeat.response.headers.items()
            if value == "true" != first.response.headers.get(name)
            and any(word in name.lower() for word in _REPLAY_HEADER_WORDS)
        ]
        what = "had one effect each" if session.effects else "named one object each"
        said = f"{outcomes.count(False)} keys sent 3 times {what}; a repeat gets {repeat.status}"
        details = {"status": repeat.status, "replay_header": next(iter(flags), None)}
        evidence = session.evidence(actions[outcomes.index(False)])
        return {"deduplicates": Measurement(True, said, evidence, bool(session.effects), details)}

    return read


def may_have_expired(session: Session) -> str:
    if session.spec.claims.window:
        return "the key may have expired between the requests"
    return "the key may have expired in a pause that the provider asked for; lower `rate`, or claim a `window`"


def why_unclear(session: Session, *actions: Action) -> str:
    if failed := [exchange for action in actions for exchange in action.exchanges if not exchange.decided]:
        return f"a request got {failed[0].status or failed[0].response.absence}"
    if not actions[0].exchanges[0].accepted:
        return f"a new key was refused with {actions[0].exchanges[0].status}"
    if session.outlived(*actions):
        return may_have_expired(session)
    return "the list and the replies disagree" if session.effects else "replies name no object to compare"


async def changed_payload(session: Session) -> Reading:
    """Each field is changed by itself, since a provider may compare only some."""
    fields = [names for names in _FIELDS if set(names) & set(session.spec.create.placeholders)]

    async def trial(names: tuple[str, ...]) -> tuple[Action, Action]:
        await session.send(first := session.action())
        fresh = session.values.fresh()
        await session.send(changed := session.watch(first.values | {name: fresh[name] for name in names}, owed=False))
        return first, changed

    def outcome(first: Action, changed: Action) -> str | None:
        reply, counts = changed.exchanges[0], (session.count(first), session.count(changed))
        if not first.exchanges[0].accepted:
            return None
        if session.effects and session.effects.mark_of(first.values) == session.effects.mark_of(changed.values):
            counts = counts[0], counts[1] and counts[1] - 1  # both look alike in the list
            if counts == (1, 0) and session.objects(changed):
                return None
        if counts[1] or (counts[0] or 0) > 1:
            return None if session.outlived(first, changed) else "executed"
        if session.effects and None in counts:
            return None
        if reply.refused:
            # Some answer every repeat with an error status and the stored body.
            stored = session.replies_differ and reply.response.body == first.exchanges[0].response.body
            return "replayed" if stored else "rejected"
        return "replayed" if reply.accepted and counts[1] == 0 else None

    pairs = await asyncio.gather(*(undisturbed(session, partial(trial, fields[n % len(fields)])) for n in range(KEYS)))

    def read() -> Measured:
        found = {outcome(*pair): pair for pair in pairs}
        kinds = [kind for kind in found if kind]
        if not kinds:
            return {"changed_payload": Measurement(None, why_unclear(session, *pairs[0]), session.evidence(*pairs[0]))}
        if len(kinds) > 1:
            evidence = [line for kind in kinds for line in session.evidence(*found[kind])]
            said = " or ".join(kinds) + ", by the field or by chance"
            return {"changed_payload": Measurement("inconsistent", said, evidence, details={"answers": kinds})}
        return {"changed_payload": _answered(session, kinds[0], *found[kinds[0]])}

    return read


def answers_to_a_change(measured: Measured) -> list[str]:
    """Each thing that a changed payload was seen to get."""
    found = measured.get("changed_payload")
    return list(found.details.get("answers", [found.value])) if found and found.value else []


def _answered(session: Session, kind: str, *actions: Action) -> Measurement:
    status = actions[-1].exchanges[-1].status
    proven = bool(session.effects) or kind == "executed"
    return Measurement(kind, f"{kind}, with {status}", session.evidence(*actions), proven, {"status": status})


async def reordered(session: Session) -> Reading:
    create = session.spec.create
    step = create.model_copy(update={"json_body": _backwards(create.json_body), "form": _backwards(create.form)})
    if repr(step) == repr(create):
        return lambda: {"reordered": Measurement(None, "the payload has no two fields to swap")}

    async def trial() -> tuple[Action]:
        await session.send(action := session.action())
        await session.send(action, step=step)
        return (action,)

    (action,) = await undisturbed(session, trial)

    def read() -> Measured:
        if (again := executed_again(session, action)) is None:
            return {"reordered": Measurement(None, why_unclear(session, action), session.evidence(action))}
        reply = action.exchanges[-1]
        kind = "executed" if again else "replayed" if session.as_a_repeat(reply) else ""
        return {"reordered": _answered(session, kind or "rejected", action)}

    return read


def _backwards(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _backwards(inner) for name, inner in reversed(value.items())}
    return [_backwards(inner) for inner in value] if isinstance(value, list) else value


async def after_hang_up(session: Session) -> Reading:
    if not session.effects:
        return lambda: {"hang_up_safe": Measurement(None, "needs an `effects` step")}
    # It is never retried: if it has no effect, the provider drops such requests and a retry proves nothing.
    await session.send(abandoned := session.action(), hang_up=True)

    async def trial() -> Action:
        await session.send(action := session.action(), hang_up=True)
        for attempt in range(HANG_UP_RETRIES):
            await asyncio.sleep((0.05 + 1.5 * session.latency) * (1 if attempt else 1.5))
            if (reply := await session.send(action)).accepted or reply.status == session.repeat_status:
                break
        return action

    actions = await asyncio.gather(*(trial() for _ in range(KEYS)))

    def read() -> Measured:
        doubled = [action for action in actions if (session.count(action) or 0) > 1]
        if proof := next((action for action in doubled if not session.outlived(action)), None):
            said = f"a retry after the caller hung up left {session.count(proof)} effects"
            return {"hang_up_safe": Measurement(False, said, session.evidence(proof))}
        if doubled:
            return {"hang_up_safe": Measurement(None, may_have_expired(session), session.evidence(doubled[0]))}
        last = actions[0].exchanges[-1]
        if not session.count(abandoned):
            said = f"a request whose caller hangs up at once has no effect, and its retry gets {last.status}"
            return {"hang_up_safe": Measurement(None, said, session.evidence(abandoned, actions[0]))}
        safe = all(session.count(action) == 1 and action.exchanges[-1].decided for action in actions)
        said = f"one effect; the retry gets {last.status}" if safe else "a retry got no clear answer"
        return {"hang_up_safe": Measurement(safe or None, said, session.evidence(actions[0]))}

    return read
