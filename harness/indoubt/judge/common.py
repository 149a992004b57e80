"""Checks that several scenarios share. `duplicates` runs on every action of every scenario."""

from collections import defaultdict
from collections.abc import Iterator

from indoubt.errors import Inconclusive
from indoubt.history.events import DECLINED, TIME_PASSES, Acted, Asked, Called, Fate, Replied, Routed, Struck, Turn
from indoubt.history.log import only
from indoubt.judge.results import Finding
from indoubt.judge.story import UNIQUE, Story
from indoubt.vocabulary import Answer, Policy
from indoubt.wording import times

_VERBS = {
    "charge": "charged",
    "authorization": "put a hold on the card",
    "refund": "refunded",
    "email": "sent the email",
}
_SAVE_UNKNOWN = "Store `unknown` unless the provider has said what happened, and report exactly that."


def duplicates(story: Story) -> Iterator[Finding]:
    permitted = 1 + sum(step.permits_effect for step in only(Asked, story.events))
    for expected in story.control.effects:
        # `no-omissions` accepts a duplicate of what is in doubt, not of what the service knows to be done.
        if expected.policy is Policy.NO_OMISSIONS and (_left_in_doubt(story) or expected != story.expected):
            continue
        effects = story.effects_like(expected)
        is_before_capture = expected != story.expected and any(effect.provisional for effect in effects)
        allowed = permitted + (_fresh_starts(story) if is_before_capture else 0)
        if len(effects) > allowed * expected.count:
            yield duplicate(story, *_narrowed(effects, allowed, expected.count))


def _fresh_starts(story: Story) -> int:
    """After an operator's verdict or a declined capture, a service may leave its authorization and make another."""
    verdicts = sum(step.step.startswith("resolve.") for step in only(Asked, story.events))
    return verdicts + sum(route.error == DECLINED for route in only(Routed, story.events))


def by_own_values(effects: list[Acted]) -> list[list[Acted]]:
    """Grouped by the sibling that they are of. Those that carry none of its unique values are left out."""
    groups: defaultdict[str, list[Acted]] = defaultdict(list)
    for effect in effects:
        if own := [effect.carries.get(name) for name in UNIQUE if name in effect.carries]:
            groups[repr(own)].append(effect)
    return list(groups.values())


def _narrowed(effects: list[Acted], permitted: int, count: int) -> tuple[list[Acted], int]:
    """The effects to show and how many were due: one sibling's alone, where each permitted one can be told apart."""
    groups = by_own_values(effects)
    excess = [group for group in groups if len(group) > count]
    return (excess[0], count) if excess and 1 < permitted <= len(groups) else (effects, permitted * count)


def _left_in_doubt(story: Story) -> bool:
    """An ack that was withheld counts even where the kill then missed it."""
    return bool(story.fault) or any(routed.fate is Fate.HELD_AFTER for routed in only(Routed, story.events))


def duplicate(story: Story, effects: list[Acted], allowed: int, when: str = "") -> Finding:
    if len(providers := dict.fromkeys(effect.provider for effect in effects)) > 1:
        cause = "as the service fell back from one to the other"
    else:
        cause = why_keys_failed(effects, has_aged=_has_aged(story, effects[-1]))
    first = effects[0]
    verb = _VERBS.get(first.kind, f"made the {first.kind}")
    often = times(len(effects)) + f" where {allowed} were due" * (allowed > 1)
    return story.finding(
        "duplicate",
        f"{when or 'For one action'}, {' and '.join(providers)} {verb} {often} ({first.summary}), {cause}.",
        *effects,
        *(story.prompt_of(effect.call) for effect in effects[1:3]),
        fix=_fix_for_duplicate(story, effects[allowed if allowed < len(effects) else -1]),
    )


def why_keys_failed(copies: list[Acted], *, has_aged: bool = False) -> str:
    keys = {effect.key for effect in copies}
    if keys == {None}:
        return "with no idempotency key that it reads"
    if len(keys) > 1:
        return "under different idempotency keys"
    return "under a key that had expired" if has_aged else "under a key that the provider did not honour"


def _has_aged(story: Story, effect: Acted) -> bool:
    """The window may be ended by a fault or a `clock` step, or be so short that it runs out by itself."""
    first_use = min((call.at for call in story.calls if call.key == effect.key), default=effect.at)
    if effect.window and effect.at - first_use >= effect.window:
        return True
    return bool(story.fault and story.turn(Turn.EXPIRED, story.fault)) or any(
        struck.how.startswith(TIME_PASSES) for struck in only(Struck, story.events)
    )


def _fix_for_duplicate(story: Story, excess: Acted) -> str:
    before = [reply for reply in only(Replied, story.events) if reply.seq < excess.call]
    if any(reply.step.startswith("resolve.") for reply in before):
        return "Apply an operator's verdict in one conditional update, only while the action is unknown."
    if any("id" in step.changed and not step.item for step in only(Asked, story.events) if step.seq < excess.call):
        return "Count an attempt that is done, under way or unknown against its order, and refuse a new key meanwhile."
    calls = [call for call in story.calls if call.asks_for == excess.kind and call.seq <= excess.call]
    prompt = story.prompt_of(excess.call)
    if excess.kind != story.expected.kind and story.callbacks:
        return "A provider may send an event more than once: record its id in the transaction that acts on it."
    if excess.key and _has_aged(story, excess) and [one.key for one in story.all_effects].count(excess.key) > 1:
        return "Store when a key was first sent. Once the provider's window may be over, look the action up or park it."
    lookups = (call for call in only(Called, story.events + story.surroundings) if call.lookup)
    own_turn = (call for call in lookups if call.action or story.began.alone)
    if calls and any(calls[0].seq < call.seq < excess.call for call in own_turn):
        return (
            "A lookup that fails proves nothing, and an empty one only once the provider's `lag` has passed "
            "since the last attempt. Until then, stay `unknown`."
        )
    if prompt and not story.kill and story.fault and sum(call.seq > prompt.seq for call in calls) > 1:
        return "The service, or its SDK, sent again by itself. Turn that off, or give every attempt one provider key."
    if any(reply.answer is Answer.NOT_APPLIED and story.is_false(reply) for reply in before):
        return f"A call with no reply has not failed. {_SAVE_UNKNOWN}"
    return (
        "Claim the action in one committed write before sending, with a provider key that never changes. "
        "Send again only under that key; where the provider has no keys, refuse until the outcome is known."
    )


def false_claim(story: Story, reply: Replied | None, kind: str = "") -> Iterator[Finding]:
    """A decided answer that the ledger contradicts."""
    if not reply or not story.is_false(reply):
        return
    noun = story.expected.kind
    if reply.answer is Answer.APPLIED:
        message = f"`{reply.step}` answered `applied`, but the provider never made the {noun}."
        yield story.finding(kind or "lost", message, reply, fix=_SAVE_UNKNOWN)
    else:
        message = f"`{reply.step}` answered `not_applied`, but the provider made the {noun}."
        yield story.finding(kind or "misreported", message, reply, fix=_SAVE_UNKNOWN)


def outcome(story: Story) -> Iterator[Finding]:
    """The last `status` is true, and accepted work has neither stalled nor vanished."""
    if not story.final:
        return
    final = story.answer(story.final.label)
    yield from false_claim(story, final)
    accepted = [reply for reply in only(Replied, story.events) if reply.answer is Answer.ACCEPTED]
    if final.answer is Answer.ACCEPTED:
        require_quiet(story, "The action is still `accepted`")
        yield story.finding(
            "stuck",
            "The action is still `accepted` long after the provider came back: nothing moves it on.",
            accepted[0],
            final,
            fix="Give work in progress a deadline, and move it to `unknown` when the deadline passes.",
        )
    elif final.answer is Answer.NO_RECORD and (story.effects or accepted):
        done = f"the provider made its {story.expected.kind}" if story.effects else "it was accepted"
        yield story.finding(
            "lost",
            f"The service has no record of the action, although {done}.",
            *accepted[:1],
            final,
            fix="Keep the action in durable storage until its outcome is stored too.",
        )


def require_quiet(story: Story, what: str) -> None:
    if story.control.quiet is None:
        raise Inconclusive(f"{what}. Without `service.quiet`, slow cannot be told from stuck or lost: set it.")
