"""Bad setup, a service that cannot be driven and an experiment that proves nothing are different things."""

from collections.abc import Iterable
from difflib import get_close_matches


class ConfigError(Exception):
    """Bad usage or config, found before any process starts."""


class Inconclusive(Exception):
    """No verdict can be given. `detail` is shown verbatim beneath the reason: a reply, or the end of a log."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class Unanswerable(Inconclusive):
    """Inconclusive for a reason that running the experiment alone would not change."""

    def __init__(self, reason: str, blocked_by: str = "") -> None:
        super().__init__(reason)
        self.blocked_by = blocked_by  # the scenario that reports the cause as a finding


class Skip(Exception):
    """The config lacks something that the scenario needs."""


class Moot(Skip):
    """This case does not apply to the service. The scenario is skipped only if none of its cases does."""


def nearest(word: str, choices: Iterable[str], form: str = "`{}`") -> str:
    """The end of a message about a wrong name: the nearest valid spelling, or else all of them."""
    choices = list(choices)
    longer = [choice for choice in choices if choice.startswith(f"{word.lower()}-")]
    if close := longer or get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {' or '.join(map(form.format, close))}?"
    return "valid here: " + (", ".join(form.format(choice) for choice in choices) or "nothing")
