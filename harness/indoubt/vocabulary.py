"""The words that configs, histories, scenarios and reports share."""

from enum import StrEnum


class Answer(StrEnum):
    """What a reply of the service claims."""

    APPLIED = "applied"
    NOT_APPLIED = "not_applied"
    UNKNOWN = "unknown"
    ACCEPTED = "accepted"
    REFUSED_UNKNOWN = "refused_unknown"
    KEY_CONFLICT = "key_conflict"
    NO_RECORD = "no_record"
    REPLAY_REJECTED = "replay_rejected"  # of a grant
    REJECTED = "rejected"  # of a grant or a settlement
    UNMATCHED = "unmatched"  # it says something that no `answers` entry explains
    SILENT = "silent"  # a 5xx, a timeout or a dropped connection: it claims nothing

    @property
    def decided(self) -> bool:
        return self in (Answer.APPLIED, Answer.NOT_APPLIED)

    @property
    def in_doubt(self) -> bool:
        return self in (Answer.UNKNOWN, Answer.REFUSED_UNKNOWN)

    @property
    def undecided(self) -> bool:
        return self.in_doubt or self is Answer.ACCEPTED

    @property
    def understood(self) -> bool:
        return self not in (Answer.UNMATCHED, Answer.SILENT)


OPERATION_ANSWERS = tuple(
    answer for answer in Answer if answer.understood and answer not in (Answer.REPLAY_REJECTED, Answer.REJECTED)
)


class Policy(StrEnum):
    NO_DUPLICATES = "no-duplicates"
    REFUSE = "refuse"
    NO_OMISSIONS = "no-omissions"


class Resolution(StrEnum):
    APPLIED = "applied"
    NOT_APPLIED = "not_applied"
    RERUN = "rerun"


class World(StrEnum):
    """What became of a request whose reply never came. The service cannot tell these apart."""

    APPLIED = "the provider applied it"
    NEVER_ARRIVED = "the provider never got it"


class Damage(StrEnum):
    """What happens to a reply in transport."""

    RESET = "the connection is reset"
    STALL = "the reply stalls past the service's timeout"
    CUT = "the reply is cut short"
    SLICED = "the reply comes in slow slices"


class Trouble(StrEnum):
    """What a live service gets in place of its ack."""

    SILENCE = "no reply"
    GATEWAY = "a proxy's 502"
    SERVER_ERROR = "the provider's 500"
    EMPTY = "a success with no body"
    HALF = "a success with half a body"
    PAGE = "a success with a page of HTML"
    BUSY = "no reply, then a conflict while the first request is in flight"
    BLIND = "no reply, then lookups that fail"

    @property
    def worlds(self) -> tuple[World, ...]:
        """A success, or a key in use, would be a lie of a request that never arrived."""
        twins = self in (Trouble.SILENCE, Trouble.GATEWAY, Trouble.SERVER_ERROR, Trouble.BLIND)
        return tuple(World) if twins else (World.APPLIED,)


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"


RETRY_ONLINE = "provider reachable"  # labels the retry by which an action in doubt is judged
FIVE_CHECKS = ("crash-before-ack", "retry-unknown", "same-key-same-payload", "same-key-new-payload", "resolve-unknown")
COMMAND = "command"  # the kind of subject under `indoubt run -- COMMAND`
COMMAND_CHECKS = {
    "kill-and-rerun": "Killed while it waits for a provider, then run again, it does nothing twice and loses nothing.",
    "lose-reply": "Left without a provider's reply, it does nothing twice and loses nothing.",
}
FINDING_KINDS = ("duplicate", "lost", "guessed", "misreported", "collapsed", "stuck", "indistinct", "resent")
