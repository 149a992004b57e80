"""Which steps an operation's config gives the means for."""

from indoubt.exploring.schedule import Field
from indoubt.scenario import ANSWERS, CLOCK, KEY, KILL, RESOLVE, STATUS, WEBHOOK, Need, Phase, Subject

_RETRY = Need("a `retry` step, or {id} in `submit`", lambda subject: subject.can_be_retried)


def window_of(subject: Subject) -> float | None:
    return subject.config.window(subject.config.provider_of(subject.name))


def _shares_time(subject: Subject) -> bool:
    """A key that expired only at the provider would blame a service that cannot know."""
    is_told = f"{subject.config.provider_of(subject.name)}.window" in subject.config.placeholders
    return bool(window_of(subject) and (CLOCK.is_met(subject) or (is_told and KILL.is_met(subject))))


NEEDS: dict[str, tuple[Need, ...]] = {
    "send_and_kill": (KILL,),
    "send_and_kill_twice": (KILL,),
    "send_late": (_RETRY,),
    "send_changed": (KEY, ANSWERS),
    "resolve": (RESOLVE, STATUS, ANSWERS),
    "withhold_callbacks": (WEBHOOK,),
    "deliver_callbacks": (WEBHOOK,),
    "restart": (KILL,),
    "expire_keys": (Need("a key window, and `service.clock` or a service told {PROVIDER.window}", _shares_time),),
}


def material_fields(subject: Subject, carried: list[str]) -> list[Field]:
    """Those that the control's effects carried, and that only `submit` can have supplied."""
    in_prepare = {name for step in subject.operation.prepare for name in step.placeholders}
    return [field for field in Field if field in subject.fields and field in carried and field not in in_prepare]


def phase_for(subject: Subject, *, expires: bool) -> Phase:
    return Phase("schedules", spoils=True, short_window=expires and not CLOCK.is_met(subject))
