"""Mistakes that only show across tables: names that refer to nothing, and values that come too late."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from indoubt.config.config import SUBJECT_KINDS, Config
from indoubt.config.model import DEFAULT_URL, EVERY_PROVIDER, Operation
from indoubt.config.placeholders import PER_ACTION, names_in, parse, strings_in
from indoubt.config.resources import Grant, Settlement
from indoubt.config.steps import Step
from indoubt.config.stores import address_of
from indoubt.config.table import WrongKey
from indoubt.errors import nearest
from indoubt.vocabulary import FINDING_KINDS, FIVE_CHECKS
from indoubt_providers import profile_names

Problem = tuple[str, str]  # key, cause

_UNCLOSED = re.compile(r"\{([A-Za-z_][\w.]*)(?![\w.]*\s*[:,(])")


def problems(config: Config) -> Iterator[Problem]:
    service = config.service
    yield from _parallel(config)
    yield from _known(config)
    yield from _containers(config)
    yield from _instances(config)
    if config.calls_service and not service.is_ours and service.url == DEFAULT_URL:
        yield ("service.start", "`http` steps need a service: give `start`, or the `url` of one that is running")
    for name in config.providers:
        if name in ("gate", "env"):
            yield f"providers.{name}", f"{{{name}.*}} placeholders mean something else; choose another name"
        try:
            profile = config.profile(name)
            if config.providers[name].webhook and not profile.dialect().makes_notices:
                yield f"providers.{name}.webhook", f"the fake {profile.name} sends no webhooks"
        except WrongKey as error:
            yield f"providers.{name}.{error.key}".rstrip("."), str(error)

    known = list(config.run_placeholders())
    yield from _stores(config)
    for key, template in config.service_templates.items():
        if not key.startswith("stores."):
            yield from _placeholders(config, key, template, known)
    yield from _sequence(config, "service.login", service.login, [*known, "principal"])
    known += ["principal", *(name for step in service.login for name in step.capture)]
    yield from _placeholders(config, "service.headers", service.headers, [*known, *PER_ACTION])
    if service.recover:
        yield from _step(config, "service.recover", service.recover, known)
    if service.clock:
        yield from _step(config, "service.clock", service.clock, [*known, "seconds"])
    for name, operation in config.operations.items():
        yield from _operation(config, f"operations.{name}", operation, [*known, *PER_ACTION])
        yield from _providers_of(config, f"operations.{name}", operation)
    for kind in SUBJECT_KINDS[1:]:
        for name, table in getattr(config.document, kind).items():
            yield from _named_steps(config, f"{kind}.{name}", table, [*known, *PER_ACTION])
            if table.provider and table.provider not in config.providers:
                yield f"{kind}.{name}.provider", f"no such provider; {nearest(table.provider, config.providers)}"
            if isinstance(table, Grant) and table.result:
                why = "only the lost reply to `consume` would have held it"
                yield from _does_without(f"{kind}.{name}.result", table.result, table.consume.capture, why)
            if config.kind_of(name) != kind:
                yield f"{kind}.{name}", f"[{config.kind_of(name)}.{name}] has that name already; results go by name"


def _containers(config: Config) -> Iterator[Problem]:
    service = config.service
    given = [key for key in ("image", "compose", "start", "kill") if getattr(service, key)]
    for key in given[1:] if service.in_containers else ():
        yield f"service.{key}", f"`{given[0]}` already says how the service is started and killed; leave one out"
    for key, owner in {"command": "image", "volumes": "image", "services": "compose"}.items():
        if getattr(service, key) and owner not in given:
            yield f"service.{key}", f"it goes with `{owner}`" + "; did you mean `start`?" * (key == "command")
    if service.compose and not service.services:
        yield "service.services", 'name the services that a kill takes, such as ["web", "worker"], and no database'
    if service.compose and not (config.folder / service.compose).is_file():
        yield "service.compose", f"there is no file {config.folder / service.compose}"


def _instances(config: Config) -> Iterator[Problem]:
    service, key = config.service, "service.instances"
    if service.instances == 1:
        return
    if not service.start or service.kill:
        yield key, "indoubt must start and pause the instances itself: it needs `start`, and no `kill`"
    elif "port" not in names_in(service.url):
        yield key, "each instance needs a port of its own: put {port} in `service.url`"


def _parallel(config: Config) -> Iterator[Problem]:
    if config.document.parallel and config.fixed_address:
        yield "parallel", f"runs at the same time would all use `{config.fixed_address}`"
    elif config.document.parallel and not {"data_dir", "worker"} & set(config.placeholders):
        yield (
            "parallel",
            "nothing keeps the runs apart: put the service's state in {data_dir}, or name it with {worker}",
        )


def _stores(config: Config) -> Iterator[Problem]:
    for name, store in config.stores.items():
        key = f"stores.{name}"
        if name in ("gate", "env", *config.providers) or not re.fullmatch(r"[A-Za-z_][\w-]*", name):
            yield key, f"{{{name}.url}} could not stand for this store; choose another name"
        known = list(store.values({}, 0))
        unfilled = [
            *_placeholders(config, f"{key}.url", store.url, known),
            *_placeholders(config, f"{key}.env", store.env, known),
        ]
        yield from unfilled
        if not unfilled:
            try:
                address_of(store.filled_url(config.environ, 0))
            except ValueError as error:
                yield f"{key}.url", str(error)


def _known(config: Config) -> Iterator[Problem]:
    for index, entry in enumerate(config.document.known):
        if entry.subject and entry.subject not in config.subjects:
            hint = nearest(entry.subject, config.subjects)
            yield f"known[{index}].subject", f"no operation, grant or settlement is called `{entry.subject}`; {hint}"
        for kind in entry.kind:
            if entry.scenario in FIVE_CHECKS and kind not in FINDING_KINDS:  # a user's scenario has kinds of its own
                yield f"known[{index}].kind", f"no finding is of the kind `{kind}`; {nearest(kind, FINDING_KINDS)}"


def _providers_of(config: Config, key: str, operation: Operation) -> Iterator[Problem]:
    providers = list(config.providers)
    if not providers and not operation.provider:
        names = ", ".join(profile_names())
        yield "providers", f"say which provider the service calls, with a table such as [providers.stripe]: {names}"
    elif not operation.provider and len(providers) > 1:
        yield f"{key}.provider", f"say which provider `status` speaks for: {' or '.join(providers)}"
    named = {f"{key}.policy.{name}": name for name in operation.policy if name != EVERY_PROVIDER}
    for entry, name in {f"{key}.provider": operation.provider, **named}.items():
        if name and name not in providers:
            yield entry, f"no provider is called `{name}`; {nearest(name, providers or profile_names())}"


def _operation(config: Config, key: str, operation: Operation, known: list[str]) -> Iterator[Problem]:
    yield from _sequence(config, f"{key}.prepare", operation.prepare, known)
    yield from _named_steps(config, key, operation, known + operation.prepared)
    for entry, name in {"once_per": operation.once_per, "many_per": operation.many_per}.items():
        if name and name not in operation.prepared:
            yield f"{key}.{entry}", f"`prepare` captures no `{name}`; {nearest(name, operation.prepared)}"
    if operation.many_per and operation.once_per:
        yield f"{key}.many_per", "`once_per` says that a second {id} must not act; leave one out"
    elif operation.many_per and "id" not in operation.submit.placeholders + names_in(config.service.headers):
        yield f"{key}.many_per", "`submit` must send {id}, or nothing tells a second action from a retry"
    if balance := operation.balance:
        later = [name for step in operation.steps.values() for name in step.capture if step is not balance]
        yield from _does_without(f"{key}.balance", balance, later, "it is read before `submit` too")
        for name in balance.capture.keys() & {*known, *operation.prepared, *later} - set(PER_ACTION):
            yield f"{key}.balance.capture.{name}", f"{{{name}}} means something else already; use another name"


def _does_without(key: str, step: Step, captured: Iterable[str], why: str) -> Iterator[Problem]:
    for name in sorted(set(step.placeholders) & set(captured)):
        yield key, f"it cannot use {{{name}}}: {why}"


def _named_steps(
    config: Config, key: str, table: Operation | Grant | Settlement, known: list[str]
) -> Iterator[Problem]:
    for name, step in table.steps.items():
        yield from _step(config, f"{key}.{name}", step, known)
        for captured in set(step.capture) & set(PER_ACTION) if name not in ("issue", "reserve") else ():
            yield (f"{key}.{name}.capture.{captured}", f"a retry must send the same {{{captured}}}; use another name")
        known = known + list(step.capture)
    for name, matchers in table.answers.items():
        yield from _placeholders(config, f"{key}.answers.{name}", [one.json_subset for one in matchers], known)


def _sequence(config: Config, key: str, steps: Iterable[Step], known: list[str]) -> Iterator[Problem]:
    for step in steps:
        yield from _step(config, key, step, known)
        known = known + list(step.capture)


def _step(config: Config, key: str, step: Step, known: list[str]) -> Iterator[Problem]:
    for entry, template in step.templates.items():
        yield from _placeholders(config, f"{key}.{entry}", template, known)
    for name in step.capture:
        if not name.isidentifier() or name in config.run_placeholders():
            yield (f"{key}.capture.{name}", "a captured name is letters, digits and _, and not one that indoubt sets")


def _placeholders(config: Config, key: str, template: Any, known: list[str]) -> Iterator[Problem]:
    for name in names_in(template):
        if cause := _why_unfilled(config, name, known):
            yield key, cause
    for text in strings_in(template):
        literal = "".join(part if isinstance(part, str) else "\0" for part in parse(text.replace("{{", "\0")))
        for name in set(_UNCLOSED.findall(literal)) & set(known):
            yield key, f"`{{{name}` is never closed; did you mean {{{name}}}?"


def _why_unfilled(config: Config, name: str, known: list[str]) -> str | None:
    if name.startswith("env."):
        variable = name.removeprefix("env.")
        return None if variable in config.environ else f"{{{name}}} needs the environment variable {variable}"
    if name == "quiet" and config.service.quiet is None:
        return "{quiet} needs `quiet` under [service]"
    if name in known:
        return None
    if name in PER_ACTION:
        return f"{{{name}}} differs for each action, so only an operation's steps can use it"
    if any(name in step.capture for step in config.steps):
        return f"{{{name}}} is not captured by any step that runs before this one"
    builtin = [f"{profile}.url" for profile in profile_names() if not config.providers]
    hint = nearest(name.strip(), dict.fromkeys(known + builtin), "{{{}}}")
    return f"unknown placeholder {{{name}}}; {hint} (For a brace, write {{{{.)"
