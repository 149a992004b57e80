"""How a scenario is declared. The built-in ones use exactly this, and are found by the same entry point."""

import inspect
from annotationlib import Format
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from indoubt.config.placeholders import PER_ACTION, names_in

if TYPE_CHECKING:
    from indoubt.config.config import Config
    from indoubt.config.model import Operation
    from indoubt.config.resources import Grant, Settlement
    from indoubt.history.events import Expected
    from indoubt.judge.trials import Check
    from indoubt.runner.action import Action

    Script = Callable[[Action, str], Awaitable[None]]


@dataclass
class Subject:
    """An operation, a grant or a settlement of the config, as a scenario sees it."""

    name: str
    config: Config
    effects: list[Expected] = field(default_factory=list)  # of a clean action; empty until the control run
    is_queued: bool = False  # a clean `submit` answers `accepted`
    prepare_lingers: bool = False  # `prepare` has effects that come after its reply

    @property
    def kind(self) -> str:
        return self.config.kind_of(self.name)

    @property
    def table(self) -> Operation | Grant | Settlement:
        return self.config.subjects[self.name]

    @property
    def settlement(self) -> Settlement:
        return self.config.document.settlements[self.name]

    def pack(self, name: str) -> dict[str, Any]:
        """The config's `[packs.NAME]`, as written."""
        return self.config.document.packs.get(name, {})

    def fields_of(self, step: str, *also: str) -> list[str]:
        """The action's own placeholders that a step sends, apart from {id} unless it is named."""
        sent = self.table.steps[step].placeholders
        return [name for name in PER_ACTION if name in sent and (name != "id" or name in also)]

    @property
    def operation(self) -> Operation:
        return self.config.operations[self.name]

    @property
    def can_be_retried(self) -> bool:
        """Whether the service can tell a retry from a new action."""
        return bool(self.operation.retry or KEY.is_met(self))

    def speaks_http(self, effect: Expected) -> bool:
        return self.config.profile(effect.provider).protocol == "http"

    @property
    def sent(self) -> list[str]:
        """The placeholders in `submit`."""
        submit = self.operation.submit
        return submit.placeholders + (names_in(self.config.service.headers) if submit.http else [])

    @property
    def fields(self) -> list[str]:
        """The placeholders in `submit` that make up its payload."""
        return [
            name for name in PER_ACTION if name != "id" and name in self.sent and name not in self.operation.prepared
        ]


@dataclass(frozen=True)
class Need:
    """Something that a config must have. `entry` finishes the sentence "It needs ..."."""

    entry: str
    is_met: Callable[[Subject], object]


def _acts_by_command(subject: Subject) -> bool:
    return any(step.run for name, step in subject.table.steps.items() if name in ("submit", "consume", "settle"))


CLOCK = Need("`service.clock`", lambda subject: subject.config.service.clock)
TIMEOUT = Need("`service.timeout`", lambda subject: subject.config.service.timeout)
STATUS = Need("a `status` step", lambda subject: subject.operation.status)
ANSWERS = Need("an `answers` table", lambda subject: subject.operation.answers)
RESOLVE = Need("a `resolve` step", lambda subject: subject.operation.resolve)
KILL = Need(
    "`service.start` or `service.kill`",
    lambda subject: subject.config.service.is_ours or subject.config.service.kill or _acts_by_command(subject),
)
KEY = Need(
    "{id} or a value that `prepare` captures in `submit`",
    lambda subject: {"id", *subject.operation.prepared} & set(subject.sent),
)
WEBHOOK = Need(
    "the provider's `webhook`",
    lambda subject: subject.config.providers[subject.config.provider_of(subject.name)].webhook,
)
COMMITS = Need(
    "a way to see commits: `strace` on PATH (Linux) for files and SQLite, or a PostgreSQL under [stores]",
    lambda subject: subject.config.strace_program or subject.config.has_postgres,
)
TOXIPROXY = Need(
    "`gate.toxiproxy`, or `toxiproxy-server` on PATH: "
    "`go install github.com/Shopify/toxiproxy/v2/cmd/server@v2.13.0` builds it as `server`",
    lambda subject: isinstance(subject.config.document.gate.toxiproxy, str) or subject.config.toxiproxy_program,
)


def unmet(needs: Iterable[Need], subject: Subject) -> str:
    return " and ".join(need.entry for need in needs if not need.is_met(subject))


@dataclass(frozen=True)
class Phase:
    """Experiments that may run with each other, and with no others. Phases take turns on one service."""

    name: str
    spoils: bool = False  # no other phase may follow it on that service
    one_by_one: bool = False
    short_window: bool = False  # on a fresh service that is told of a short window, which runs out while it is down


MOVED_CLOCK = Phase("the clock moves", spoils=True)


@dataclass(frozen=True)
class Experiment:
    name: str
    script: Script
    check: Check
    cases: Callable[[Subject], Iterable[str]]
    needs: tuple[Need, ...]
    alone: bool = False
    phase: Phase | None = None


@dataclass
class Scenario:
    id: str
    summary: str
    needs: tuple[Need, ...] = ()
    only_with: Need | None = None  # an operation without this gets no result at all, not even `skipped`
    experiments: list[Experiment] = field(default_factory=list)
    about: str = "operations"  # or "grants", "settlements"

    def experiment[S: Callable[..., Awaitable[None]]](
        self,
        check: Check,
        cases: Iterable[str] | Callable[[Subject], Iterable[str]] = ("",),
        needs: tuple[Need, ...] = (),
        *,
        alone: bool = False,
        phase: Phase | None = None,
    ) -> Callable[[S], S]:
        """Declares `async def script(action)` or `script(action, case)`. Each case runs on an action of its own.

        One that would disturb others, as by moving the clock, needs a `phase`, or with `alone` a service to itself.
        """

        def declare(script: S) -> S:
            takes_case = len(inspect.signature(script, annotation_format=Format.STRING).parameters) > 1
            fixed = tuple(cases) if isinstance(cases, Iterable) else ()
            cases_of = (lambda _: fixed) if isinstance(cases, Iterable) else cases
            run: Script = script if takes_case else lambda action, _: script(action)
            name = script.__name__.replace("_", " ")
            self.experiments.append(Experiment(name, run, check, cases_of, needs, alone, phase))
            return script

        return declare

    def concerns(self, subject: Subject) -> bool:
        return subject.kind == self.about and (not self.only_with or bool(self.only_with.is_met(subject)))
