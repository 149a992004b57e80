"""Let an unknown grow old. The provider forgets its key, and age alone decides nothing."""

from collections.abc import Iterator

from indoubt import (
    CLOCK,
    KILL,
    MOVED_CLOCK,
    Action,
    Answer,
    Finding,
    Line,
    Need,
    Phase,
    Scenario,
    Story,
    Subject,
    Trouble,
    World,
    false_claim,
)
from indoubt_scenarios.shared.retrying import ends_well, retry_if_it_can

SHORT_WINDOW = Phase("keys expire", short_window=True)
BLIND_MONTH = "a month in which no lookup works"
AGED = "when it has aged"
_MONTH = 31 * 24 * 3600


def window(subject: Subject) -> float | None:
    return subject.config.window(subject.config.provider_of(subject.name))


def is_told_the_window(subject: Subject) -> bool:
    config = subject.config
    return bool(window(subject)) and f"{config.provider_of(subject.name)}.window" in config.placeholders


scenario = Scenario(
    "time-passes",
    "An old unknown is not resent under an expired key, and no timer decides it.",
    needs=(
        Need(
            "`service.clock`, or a service that is told {PROVIDER.window}",
            lambda subject: CLOCK.is_met(subject) or (is_told_the_window(subject) and KILL.is_met(subject)),
        ),
    ),
)


def where_told(subject: Subject) -> list[World]:
    return list(World) if is_told_the_window(subject) and KILL.is_met(subject) else []


@scenario.experiment(ends_well, cases=where_told, phase=SHORT_WINDOW)
async def the_key_expires_while_it_is_down(action: Action, world: str) -> None:
    await action.crash(world, Line.OPEN)
    await action.reconnect()
    await retry_if_it_can(action)


def ages(subject: Subject) -> dict[str, float]:
    """Both, since a service may resend blindly for some days and only then give up."""
    if not CLOCK.is_met(subject):
        return {}
    seconds = window(subject)
    return {**({"the key's window": seconds + 1} if seconds else {}), BLIND_MONTH: _MONTH}


def ages_in_both_worlds(subject: Subject) -> list[str]:
    return [f"{age}; {world}" for age in ages(subject) for world in World]


def age_decides_nothing(story: Story) -> Iterator[Finding]:
    for reply in (*story.replies(AGED, "retry"), story.final):
        yield from false_claim(story, reply)
    aged = story.reply(AGED)
    assert story.onset
    # What the service has since learned to be done, it may rightly purge.
    if aged and aged.answer is Answer.NO_RECORD and story.effects and not story.asked_provider(after=story.onset):
        message = f"With age, the service forgot an unknown {story.expected.kind} that the provider had made."
        yield story.finding("lost", message, aged, fix="Let a clean-up job pass over whatever is undecided.")


@scenario.experiment(age_decides_nothing, cases=ages_in_both_worlds, phase=MOVED_CLOCK)
async def older_than(action: Action, case: str) -> None:
    subject, (age, world) = action.subject, case.split("; ")
    if age == BLIND_MONTH:  # it begins once the others, which need the provider's lists, are over
        horizons = (operation.horizon or 0 for operation in subject.config.operations.values())
        await action.advance_clock(max(2 * _MONTH, *horizons) + 2)
    action.callbacks.withhold()
    trouble = Trouble.SERVER_ERROR if subject.speaks_http(subject.effects[0]) else Trouble.SILENCE
    await action.submit_into(trouble, world)
    with action.outage(World.NEVER_ARRIVED, lists_too=age == BLIND_MONTH):
        await action.advance_clock(ages(subject)[age])
        await action.quiet()
        aged = await action.status_if_any(AGED)
        if window(subject):
            await action.let_attempts_end()
    if subject.can_be_retried and aged and aged.answer not in (Answer.APPLIED, Answer.NO_RECORD):
        await action.retry()
