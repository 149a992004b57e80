"""The catalogue's checks, for an action that `indoubt explore` has put through any schedule of steps."""

from collections.abc import Iterator

from indoubt import (
    Answer,
    Asked,
    Fate,
    Finding,
    Inconclusive,
    Player,
    Replied,
    Routed,
    Story,
    false_claim,
    only,
    outcome,
)
from indoubt_scenarios.shared.retrying import ONLINE, ends_well

_CALLS_THAT_TRIP_A_BREAKER = 3


class _Overtaken(Story):
    """More was done to the action after its last clean retry, so its end says nothing of that retry."""

    def reply(self, name: str) -> Replied | None:
        return None if name == ONLINE else super().reply(name)


def ends_truthfully(story: Story) -> Iterator[Finding | str]:
    if changed := next((step for step in only(Asked, story.events) if step.permits_effect), None):
        yield from _does_not_collapse(story, changed)
        return
    if story.control.has_answers:
        for reply in story.replies("submit", "status"):
            yield from false_claim(story, reply)
    aged = story.reply(Player.AGED)
    verdict = story.reply("resolve.not_applied")
    steps = [step for step in only(Asked, story.events) if step.step not in ("status", "clock")]
    ends_on_a_retry = steps[-1].label == ONLINE and not aged
    for said in ends_well(story if ends_on_a_retry else _Overtaken(story.history, story.action)):
        if isinstance(said, Finding) and said.kind == "indistinct" and ends_on_a_retry:
            _require_no_breaker(story)
        # What an operator has ruled out is no unknown, and may be sent again.
        if not (isinstance(said, Finding) and said.kind == "resent" and verdict):
            yield said
    # A service may forget what is old and decided, or an attempt that was ruled out.
    may_forget = aged or (verdict and not story.effects)
    if not (may_forget and story.final and story.final.answer is Answer.NO_RECORD):
        yield from outcome(story)
    yield from _keeps_the_record(story, aged)
    yield from _keeps_the_verdict(story)


def _require_no_breaker(story: Story) -> None:
    retry = story.reply(ONLINE)
    if retry and retry.is_server_error:
        everyones = (one for one in only(Routed, story.history.events[: retry.seq]) if one.round == retry.round)
        if sum(one.fate is not Fate.ANSWERED for one in everyones) >= _CALLS_THAT_TRIP_A_BREAKER:
            raise Inconclusive("A retry got a bare 5xx after several calls had failed, as a circuit breaker may do.")


def _keeps_the_record(story: Story, aged: Replied | None) -> Iterator[Finding]:
    """Along the way too, since a later retry would write a new one."""
    for reply in story.replies("status"):
        is_made = any(effect.seq < reply.asked for effect in story.effects)
        if is_made and reply.answer is Answer.NO_RECORD and not (aged and aged.seq <= reply.seq):
            message = f"The service has no record of the action, although the provider made its {story.expected.kind}."
            yield story.finding("lost", message, reply, fix="Keep an action's record until its outcome is long known.")


def _keeps_the_verdict(story: Story) -> Iterator[Finding]:
    resolved = story.reply("resolve.applied")
    if resolved and story.final and story.final.answer.in_doubt:
        message = f"Resolved as `applied`, the action is `{story.final.answer}` at the end."
        fix = "Store the verdict durably, and let no later step overwrite a decided state."
        yield story.finding("stuck", message, resolved, story.final, fix=fix)


def _does_not_collapse(story: Story, changed: Asked) -> Iterator[Finding]:
    """The service did not refuse a changed payload. From then on `status` may speak for either one."""
    for reply in only(Replied, story.events):
        if reply.seq < changed.seq and story.control.has_answers and reply.step in ("submit", "retry", "status"):
            yield from false_claim(story, reply)
    reply = story.replies(Player.CHANGED)[-1]
    field, value = list(changed.changed.items())[-1]
    if reply.answer is Answer.APPLIED and not any(value in one.carries.get(field, ()) for one in story.all_effects):
        message = f"The same key with another {field} was answered `applied`, and nothing was done with the new one."
        fix = "Store a digest of the payload with the key, and compare it on every path."
        yield story.finding("collapsed", message, reply, fix=fix)
