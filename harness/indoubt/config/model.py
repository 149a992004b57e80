"""The tables of `indoubt.toml`."""

import ipaddress
import re
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from indoubt.config.providers import Provider
from indoubt.config.resources import Grant, Settlement
from indoubt.config.steps import Http, Matcher, Step
from indoubt.config.stores import Store
from indoubt.config.table import Command, Duration, Host, OneOrMore, Pattern, Table, Text, WrongKey, only_keys
from indoubt.errors import nearest
from indoubt.vocabulary import OPERATION_ANSWERS, Policy, Resolution

DEFAULT_URL = "http://127.0.0.1:{port}"
EVERY_PROVIDER = "*"


class Ready(Table):
    http: Http | None = None
    log: Pattern | None = None

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"http": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError('write "GET /health" or { log = "a regular expression" }')
        return self


class Process(Table):
    run: Command
    ready: Ready | None = None

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"run": written}


def _named_processes(written: Any) -> Any:
    return written if isinstance(written, dict) and "run" not in written else {"service": written}


def _bare_command(written: Any) -> Any:
    return written["run"] if isinstance(written, dict) and list(written) == ["run"] else written


def _service_url(url: str) -> str:
    if not url.startswith(("http://", "https://", "{")):
        raise ValueError(f'a URL starts with its scheme; did you mean "http://{url}"?')
    return url.rstrip("/")


def _volume(written: str) -> str:
    if not re.fullmatch(r"[^:]+:[/{][^:]*(:r[ow])?", written):
        raise ValueError('write a path here and an absolute path inside, such as "./src:/app" or "./src:/app:ro"')
    return written


class Service(Table):
    start: Annotated[dict[str, Process], BeforeValidator(_named_processes)] = {}
    image: Annotated[str, Field(min_length=1)] | None = None
    command: Command | None = None
    volumes: OneOrMore[Annotated[str, AfterValidator(_volume)]] = []
    compose: Annotated[str, Field(min_length=1)] | None = None
    services: OneOrMore[str] = []  # those of `compose` that a kill takes
    instances: Annotated[int, Field(ge=1, le=2)] = 1
    setup: Annotated[Command, BeforeValidator(_bare_command)] | None = None
    kill: Annotated[Command, BeforeValidator(_bare_command)] | None = None
    ready: Ready | None = None
    ready_within: Duration = 60.0
    url: Annotated[str, AfterValidator(_service_url)] = DEFAULT_URL
    quiet: Duration | None = None
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    recover: Step | None = None
    clock: Step | None = None
    login: OneOrMore[Step] = []
    headers: dict[str, Text] = {}

    @property
    def in_containers(self) -> bool:
        return bool(self.image or self.compose)

    @property
    def is_ours(self) -> bool:
        """Whether indoubt starts it."""
        return bool(self.start) or self.in_containers


def _toxiproxy(written: Any) -> Any:
    if not (isinstance(written, bool) or re.fullmatch(r"http://[\w.-]+(:\d{1,5})?/?", str(written))):
        raise ValueError('write the address of its API, such as "http://127.0.0.1:8474", or false')
    return written


class Gate(Table):
    allow_hosts: OneOrMore[Host] = []
    toxiproxy: Annotated[str | bool, BeforeValidator(_toxiproxy)] = True  # True: the one on PATH
    listen: Annotated[str, AfterValidator(lambda address: str(ipaddress.IPv4Address(address)))] = "127.0.0.1"

    @property
    def is_on_loopback(self) -> bool:
        return ipaddress.IPv4Address(self.listen).is_loopback


def _policy(written: Any) -> Policy:
    if written not in list(Policy):
        raise ValueError(f"unknown policy `{written}`; {nearest(str(written), Policy)}")
    return Policy(written)


def _by_provider(written: Any) -> Any:
    return written if isinstance(written, dict) else {EVERY_PROVIDER: written}


class Operation(Table):
    provider: str | None = None
    policy: Annotated[dict[str, Annotated[Policy, BeforeValidator(_policy)]], BeforeValidator(_by_provider)] = {}
    prepare: OneOrMore[Step] = []
    submit: Step
    status: Step | None = None
    retry: Step | None = None
    unknowns: Step | None = None
    balance: Step | None = None
    horizon: Duration | None = None
    once_per: str | None = None
    many_per: str | None = None
    saves_reply: bool = False
    resolve: Annotated[dict[str, Step], BeforeValidator(partial(only_keys, valid=Resolution))] = {}
    answers: Annotated[dict[str, OneOrMore[Matcher]], BeforeValidator(partial(only_keys, valid=OPERATION_ANSWERS))] = {}

    @model_validator(mode="after")
    def _has_figures(self) -> Self:
        if self.balance and not self.balance.capture:
            raise WrongKey("balance", 'capture its numbers, as in capture = { available = "$.available" }')
        return self

    @property
    def prepared(self) -> list[str]:
        """The names that `prepare` captures."""
        return [name for step in self.prepare for name in step.capture]

    @property
    def steps(self) -> dict[str, Step]:
        """The steps after `prepare`, by their key."""
        named = {"submit": self.submit, "status": self.status, "retry": self.retry, "unknowns": self.unknowns}
        named |= {f"resolve.{name}": step for name, step in self.resolve.items()}
        named["balance"] = self.balance
        return {name: step for name, step in named.items() if step}

    def stated_policy(self, provider: str) -> Policy | None:
        return self.policy.get(provider, self.policy.get(EVERY_PROVIDER))


def _reason(text: str) -> str:
    if not text.strip():
        raise ValueError("say why the finding is accepted for now")
    return text


class Known(Table):
    scenario: str
    subject: str | None = None  # None: every operation
    kind: OneOrMore[str]
    reason: Annotated[str, AfterValidator(_reason)]


class Document(Table):
    require: OneOrMore[str] = []
    only: OneOrMore[str] = []
    parallel: bool | None = None
    known: OneOrMore[Known] = []
    service: Service = Field(default_factory=Service)
    gate: Gate = Field(default_factory=Gate)
    env: dict[str, Text] = {}
    providers: dict[str, Provider] = {}
    stores: dict[str, Store] = {}
    operations: dict[str, Operation] = {}
    grants: dict[str, Grant] = {}
    settlements: dict[str, Settlement] = {}
    packs: dict[str, dict[str, Any]] = {}  # each scenario pack reads its own
