"""The events of a history. They are plain data, and are saved with the results."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from indoubt.vocabulary import Answer, Policy


@dataclass(kw_only=True, slots=True)
class Event:
    seq: int = 0  # its place in the history
    at: float = 0.0  # seconds since the run began
    round: int = 0  # each fresh service, and each phase on it, begins one
    action: int | None = None  # None: it concerns the whole round, or is a call that no action owns


@dataclass(kw_only=True, slots=True)
class Began(Event):
    """An action was made, for an experiment or for the control run."""

    type: Literal["began"] = "began"
    operation: str
    scenario: str
    experiment: str
    case: str
    alone: bool  # no other experiment shared its service
    values: dict[str, Any]


@dataclass(kw_only=True, slots=True)
class Asked(Event):
    """The harness began a step."""

    type: Literal["asked"] = "asked"
    step: str  # its key in the config: "submit", "status", "resolve.rerun"
    label: str = ""  # the scenario's name for this use of it
    request: str
    changed: dict[str, Any] = field(default_factory=dict)  # placeholders sent with another value
    permits_effect: bool = False  # it asks for one more effect on purpose
    item: int = 0  # which of the action's siblings


@dataclass(kw_only=True, slots=True)
class Replied(Event):
    type: Literal["replied"] = "replied"
    asked: int
    step: str
    label: str = ""
    answer: Answer
    status: int | None = None
    text: str  # "409 {...}", "exit 3: ..." or why no reply came
    delivered: bool = True  # False: the service never got the step
    succeeded: bool = False  # a status under 400, or exit 0
    captured: dict[str, Any] = field(default_factory=dict)  # a list is kept as its length
    item: int = 0

    @property
    def is_server_error(self) -> bool:
        return self.answer is Answer.SILENT and self.status is not None


@dataclass(kw_only=True, slots=True)
class Called(Event):
    """A request of the service reached the gate."""

    type: Literal["called"] = "called"
    provider: str
    route: str
    asks_for: str | None  # a kind of effect
    lookup: bool
    key: str | None
    preparing: bool = False
    recipients: tuple[str, ...] = ()
    unprompted: bool = False  # no step of its action was under way, so the service made it by itself


class Fate(StrEnum):
    ANSWERED = "answered"
    HELD_BEFORE = "held before the provider"
    HELD_AFTER = "held after the provider"
    DROPPED = "dropped before the provider"
    REPLY_LOST = "reply lost"
    DELIVERED_LATE = "delivered late"


@dataclass(kw_only=True, slots=True)
class Routed(Event):
    """What the gate did with a call."""

    type: Literal["routed"] = "routed"
    call: int
    fate: Fate
    status: int | None = None  # the provider's, if it saw the call
    error: str = ""
    replayed: bool = False
    unfaked: bool = False
    instead: str = ""  # what the service got in place of the provider's reply


@dataclass(kw_only=True, slots=True)
class Acted(Event):
    """An entry of a provider's ledger: money moved or mail was accepted."""

    type: Literal["acted"] = "acted"
    call: int
    provider: str
    kind: str
    id: str
    summary: str
    recipient: str | None
    fingerprint: str  # equal for effects in which the caller chose everything alike
    carries: dict[str, list[Any]]  # the values of the action's placeholders that it holds
    provisional: bool = False
    key: str | None = None
    preparing: bool = False
    window: float | None = None  # how long its provider keeps a key
    released: bool = False  # an authorization that the service has let go since


@dataclass(kw_only=True, slots=True)
class CalledBack(Event):
    """A provider's webhook was sent to the service."""

    type: Literal["called back"] = "called back"
    provider: str
    notice: str
    status: int | None  # None: no reply

    @property
    def was_taken(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


@dataclass(kw_only=True, slots=True)
class Struck(Event):
    """Something was done to the action besides its steps."""

    type: Literal["struck"] = "struck"
    how: str


@dataclass(kw_only=True, slots=True)
class StoreSwitched(Event):
    type: Literal["store switched"] = "store switched"
    store: str
    reachable: bool


@dataclass(kw_only=True, slots=True)
class Interrupted(Event):
    """A sweep over the service's commits is about to kill it."""

    type: Literal["interrupted"] = "interrupted"
    where: str  # "before the commit of UPDATE grants ..."
    item: int
    values: dict[str, Any]  # of that sibling's placeholders


@dataclass(kw_only=True, slots=True)
class Barred(Event):
    """The service did not get through to a host."""

    type: Literal["barred"] = "barred"
    reason: str


class Turn(StrEnum):
    READY = "service ready"
    KILLED = "service killed"
    CUT_OFF = "provider cut off"
    ONLINE = "provider back"
    QUIET = "quiet period over"
    EXPIRED = "the window runs out, and the provider forgets its keys"
    PREPARED = "prepared"
    FAULTED = "fault landed"


@dataclass(kw_only=True, slots=True)
class Happened(Event):
    type: Literal["happened"] = "happened"
    what: Turn
    seconds: float = 0.0


@dataclass(kw_only=True, slots=True)
class Noted(Event):
    """Something that the reader of a result should know."""

    type: Literal["noted"] = "noted"
    text: str


@dataclass(kw_only=True, slots=True)
class Ended(Event):
    """An experiment is over: it ran whole, or stopped short for `reason`."""

    type: Literal["ended"] = "ended"
    how: Literal["whole", "inconclusive", "skipped", "moot", "abandoned"]
    reason: str = ""
    detail: str = ""


@dataclass(kw_only=True, slots=True)
class Logged(Event):
    """The end of what one process wrote during a round, across its restarts."""

    type: Literal["logged"] = "logged"
    process: str
    lines: list[str]


DECLINED = "declined"  # the `error` of a call that a fault had the provider turn down
TIME_PASSES = "time passes"
OWN_ADDRESS = "{email}"


@dataclass(frozen=True, slots=True)
class Expected:
    """One of the effects that a clean action has."""

    provider: str
    kind: str
    recipient: str | None  # an address, OWN_ADDRESS, or None for any
    count: int
    policy: Policy
    stand_ins: tuple[str, ...] = ()  # other providers, to which the service may fall back
    released: bool = False  # a clean action lets its authorization go too, as the check of a card does

    @property
    def providers(self) -> tuple[str, ...]:
        return self.provider, *self.stand_ins

    def __str__(self) -> str:
        return f"{self.provider} {self.kind}" + (f" to {self.recipient}" if self.recipient else "")


@dataclass(kw_only=True, slots=True)
class Controlled(Event):
    """What the control run showed of an operation. A later one replaces an earlier."""

    type: Literal["controlled"] = "controlled"
    operation: str
    effects: list[Expected]  # the first is the one that `status` speaks for
    summaries: list[str]
    carried: list[str]  # placeholders whose values the effects held
    tied: bool  # its calls can be told from other actions'
    latency: float  # from `submit` to the effect
    needs_recover: bool
    has_answers: bool
    quiet: float | None
    table: str = "operations"


AnyEvent = (
    Began
    | Asked
    | Replied
    | Called
    | Routed
    | Acted
    | Happened
    | Noted
    | Ended
    | CalledBack
    | Struck
    | StoreSwitched
    | Interrupted
    | Barred
    | Logged
    | Controlled
)
