"""What a probe measured, and the verdict on each claim."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

FORMAT = 1
NEAR_ENOUGH = 0.9  # a key tried at its full age would rightly be gone


class Standing(StrEnum):
    HOLDS = "holds"
    BROKEN = "broken"
    UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Measurement:
    value: Any  # None: not found out
    said: str
    evidence: list[str] = field(default_factory=list)
    proven: bool = True  # False: only replies suggest it, and they cannot show that nothing happened
    details: Mapping[str, Any] = field(default_factory=dict)
    standing: Standing | None = None  # where the verdict is more than a comparison

    @property
    def shown(self) -> Any:
        return self.value if self.proven else None


Measured = dict[str, Measurement]
Reading = Callable[[], Measured]  # an experiment's result, to be called once effects have been counted


def judge(name: str, claimed: Any, found: Measurement | None) -> Standing:
    if found is None or found.value is None:
        return Standing.UNVERIFIED
    if found.standing:
        return found.standing
    if found.value >= claimed if name == "key_length" else found.value == claimed:
        return Standing.HOLDS if found.proven else Standing.UNVERIFIED
    # A refusal is in the reply for all to see, whatever else may have happened unseen.
    visible = "rejected" in (claimed, found.value)
    return Standing.BROKEN if found.proven or visible else Standing.UNVERIFIED


@dataclass(frozen=True)
class ProbeResult:
    url: str
    claimed: Mapping[str, Any]
    measurements: Measured
    effects_counted: bool
    requests: int
    seconds: float
    watched: float | None = None  # seconds from the last reuse of a key to the last count
    stopped: str = ""  # why no claim was judged
    stopped_detail: str = ""
    next_due: float | None = None  # when a planted key is next worth trying, in Unix seconds
    profile: str | None = None  # the text of a profile file

    @property
    def claims(self) -> dict[str, Standing]:
        return {name: judge(name, claimed, self.measurements.get(name)) for name, claimed in self.claimed.items()}

    @property
    def measured(self) -> dict[str, Any]:
        return {name: found.shown for name, found in self.measurements.items()}

    @property
    def exit_status(self) -> int:
        standings = self.claims.values()
        return 1 if Standing.BROKEN in standings else 3 if self.stopped or Standing.UNVERIFIED in standings else 0

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "measured": self.measured,
            "claims": self.claims,
            "claimed": self.claimed,
            "url": self.url,
            "compared": "effects" if self.effects_counted else "replies",
            "watched": self.watched,
            "details": {
                name: {"said": found.said, **found.details, "evidence": found.evidence}
                | ({} if found.proven else {"replies_suggest": found.value})
                for name, found in self.measurements.items()
            },
            "stopped": self.stopped or None,
            "next_due": self.next_due,
            "requests": self.requests,
            "seconds": round(self.seconds, 2),
        }


def in_words(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{round(seconds, 3):.3g} s"
