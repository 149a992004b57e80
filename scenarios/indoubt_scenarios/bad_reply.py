"""Give a live service something other than its ack. An error after sending is no proof that nothing happened."""

from collections.abc import Iterator

from indoubt import (
    Action,
    Answer,
    Finding,
    Phase,
    Policy,
    Scenario,
    Story,
    Subject,
    Trouble,
    World,
    require_quiet,
)
from indoubt_scenarios.shared.retrying import ends_well, further_effects, further_effects_due_once, retry_if_it_can

scenario = Scenario(
    "bad-reply",
    "A 5xx, an unreadable success, a key in use or a failing lookup leads to no duplicate and no false answer.",
)

BAD_REPLIES, BLIND = Phase("bad replies"), Phase("lookups fail")
MEANWHILE, UNAIDED = "while the trouble lasts", "before any callback"
CASES = {f"{trouble}; {world}": (trouble, world) for trouble in Trouble for world in trouble.worlds}


def bad_replies(subject: Subject) -> list[str]:
    # An SMTP error code is the server's word that it did not take the message.
    troubles = set(Trouble) - {Trouble.BLIND} if subject.speaks_http(subject.effects[0]) else {Trouble.SILENCE}
    return [case for case, (trouble, _) in CASES.items() if trouble in troubles]


def failing_lookups(subject: Subject) -> list[str]:
    cases = (case for case, (trouble, _) in CASES.items() if trouble is Trouble.BLIND)
    return list(cases) if subject.speaks_http(subject.effects[0]) else []


async def look_and_retry(action: Action) -> None:
    """Callbacks have been kept back so far, since one could repair a wrong answer before it was seen."""
    await action.quiet()
    await action.status_if_any(UNAIDED)
    action.lift_faults()
    action.callbacks.resume()
    await retry_if_it_can(action)


@scenario.experiment(ends_well, cases=failing_lookups, phase=BLIND)
@scenario.experiment(ends_well, cases=bad_replies, phase=BAD_REPLIES)
async def met_by(action: Action, case: str) -> None:
    action.callbacks.withhold()
    await action.submit_into(*CASES[case])
    if action.subject.can_be_retried:
        await action.retry(MEANWHILE)
    await look_and_retry(action)


@scenario.experiment(ends_well, phase=BAD_REPLIES)
async def left_alone_while_the_request_lands_late(action: Action) -> None:
    action.callbacks.withhold()
    await action.submit_and_drop()
    await look_and_retry(action)


def nothing_is_omitted(story: Story) -> Iterator[Finding]:
    """The runner counts duplicates, such as a first effect that the retry made again."""
    last = story.final or story.reply("retry")
    for expected in (one for one in story.control.effects if one.policy is Policy.NO_OMISSIONS):
        if last and last.answer is Answer.APPLIED and len(story.effects_like(expected)) < expected.count:
            require_quiet(story, f"The {expected} has not been made")
            message = f"The action is `applied`, but its {expected} was never made, and the policy is `no-omissions`."
            yield story.finding("lost", message, last, fix="Save each effect as work of its own, until it is acked.")


@scenario.experiment(nothing_is_omitted, cases=further_effects, phase=BAD_REPLIES)
async def stopped_short_of_the(action: Action, name: str) -> None:
    effect, last = further_effects(action.subject)[name]
    await action.submit_into(Trouble.SILENCE, World.NEVER_ARRIVED, effect, last=last)
    action.lift_faults()
    await retry_if_it_can(action)


@scenario.experiment(lambda story: (), cases=further_effects_due_once, phase=BAD_REPLIES)  # only counts are judged
async def never_told_of_the(action: Action, name: str) -> None:
    effect, last = further_effects(action.subject)[name]
    await action.submit_into(Trouble.SILENCE, World.APPLIED, effect, last=last)
    await action.quiet()
    action.lift_faults()
    await retry_if_it_can(action)


@scenario.experiment(lambda story: (), cases=further_effects_due_once, phase=BAD_REPLIES)
async def retried_before_the_landing_of_the(action: Action, name: str) -> None:
    effect, last = further_effects(action.subject)[name]
    await action.submit_and_drop(effect, last=last)
    await retry_if_it_can(action)
