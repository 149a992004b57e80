"""From a file to the provider that is to be probed, or to a message that names the file, the key and the cause."""

import time
import tomllib
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from yarl import URL

from indoubt.config.consistency import Problem
from indoubt.config.load import read_toml, refusal, validated
from indoubt.config.placeholders import fill, fill_json, names_in, strings_in
from indoubt.config.probe import Probe, ProbeDocument, Request
from indoubt.errors import ConfigError, nearest
from indoubt.history.secrets import Secrets
from indoubt.probing import safety
from indoubt.probing.values import MARKS, OF_AN_ACTION

_REMOTE_RATE, _LOOPBACK_RATE = 10.0, 2000.0
_REMOTE_WATCH, _LOOPBACK_WATCH = 30.0, 1.0
_CLOCK_SKEW = 600
_HARMLESS_HEADERS = ("accept", "content-type", "user-agent")


@dataclass(frozen=True)
class Target:
    spec: Probe = field(repr=False)
    values: dict[str, Any] = field(repr=False)  # every placeholder that is not an action's

    def url_of(self, step: Request, own: Mapping[str, Any] | None = None) -> URL:
        assert step.http
        template = step.http.target
        values = self.values | dict(own or dict.fromkeys(OF_AN_ACTION, "0"))
        filled = fill(template, values, lambda name, text: text if template.startswith(f"{{{name}}}") else _safe(text))
        return URL(self.url + filled if filled.startswith("/") else filled)

    @cached_property
    def url(self) -> str:
        return fill(self.spec.url, self.values).rstrip("/")

    @cached_property
    def hosts(self) -> list[str]:
        return sorted({self.url_of(step).host or "" for step in self.spec.steps.values()})

    @property
    def remote_hosts(self) -> list[str]:
        return [host for host in self.hosts if not safety.is_loopback(host)]

    @property
    def rate(self) -> float:
        """Requests a second."""
        usual = recipes().get(self.spec.profile or "", {}).get("remote_rate", _REMOTE_RATE)
        return self.spec.rate or (usual if self.remote_hosts else _LOOPBACK_RATE)

    @property
    def watch(self) -> float:
        """Seconds from the last reuse of a key to the last count."""
        usual = _REMOTE_WATCH if self.remote_hosts else _LOOPBACK_WATCH
        return usual if self.spec.watch is None else self.spec.watch

    @cached_property
    def secrets(self) -> Secrets:
        secrets, spec = Secrets(), self.spec
        secrets.add_named(self.values)
        for headers in (spec.headers, spec.other_headers):
            for name, text in headers.items():
                if name.lower() not in _HARMLESS_HEADERS and self.values.keys() >= set(names_in(text)):
                    secrets.add_named({"secret": fill(text, self.values)})
        addresses = names_in(spec.url)
        for name, value in self.values.items():
            if name.startswith("env.") and name not in addresses:
                secrets.add(value)
        return secrets

    @cached_property
    def key_place(self) -> tuple[str, str, str]:
        """Where `create` carries its key: "header", "body_field" or "path", the name there, and the template."""
        create = self.spec.create
        assert create.http
        places = [("header", name, text) for name, text in (self.spec.headers | create.headers).items()]
        places += [("body_field", name, text) for name, text in _fields(create.json_body or create.form)]
        carrying = [place for place in places if "id" in names_in(place[2])]
        carrying.sort(key=lambda place: "idem" not in place[1].lower())
        return carrying[0] if carrying else ("path", "", "{id}")


def _safe(text: str) -> str:
    return quote(text, safe="")


def _fields(body: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in body.items() if isinstance(body, dict) else ():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value[0] if isinstance(value, list) and len(value) == 1 else value


def load_target(file: Path, environ: Mapping[str, str]) -> Target:
    """Sends nothing, and looks up no name."""
    if not file.exists():
        raise ConfigError(f"{file}: no such file")
    written = read_toml(file)
    if not isinstance(table := written.get("probe"), dict):
        raise refusal(file, [("probe", "a [probe] table is required, with a `url`, and a `profile` or a `create`")])
    spec = validated(ProbeDocument, written | {"probe": _with_recipe(table, file)}, file).probe
    shared = _shared_values(spec, environ)
    if found := list(_unknown_names(spec, shared, environ)):
        raise refusal(file, found)
    given = fill_json(spec.values, shared)
    if spec.api_key is not None:
        key = fill(spec.api_key, shared)
        given |= {"api_key": key, "api_key_basic": b64encode(f"api:{key}".encode()).decode()}
    target = Target(spec, shared | given)
    own_steps = any(name in table for name in spec.steps)
    if found := list(_problems(target)) or list(safety.dangers(spec, target.values, target.hosts, own_steps)):
        raise refusal(file, [(key, target.secrets.mask(cause)) for key, cause in found])
    return target


def recipes() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("recipes.toml").read_text(encoding="utf-8"))


def _with_recipe(table: dict[str, Any], file: Path) -> dict[str, Any]:
    if not isinstance(name := table.get("profile"), str):
        return table
    known = recipes()
    if name not in known:
        raise refusal(file, [("probe.profile", f"no HTTP profile is called `{name}`; {nearest(name, known)}")])
    recipe: dict[str, Any] = known[name]
    if "api_key" not in table:
        if "headers" not in table:
            raise refusal(file, [("probe.api_key", 'give a sandbox key, as in api_key = "{env.PROVIDER_KEY}"')])
        recipe["headers"] = {header: text for header, text in recipe["headers"].items() if not names_in(text)}
    recipe.pop("remote_rate", None)
    tables = [entry for entry in ("headers", "values", "claims") if isinstance(table.get(entry), dict)]
    merged = recipe | table | {entry: recipe.get(entry, {}) | table[entry] for entry in tables}
    return {entry: value for entry, value in merged.items() if value is not False}  # `effects = false` drops a step


def _templates(spec: Probe) -> dict[str, Any]:
    plain = {entry: getattr(spec, entry) for entry in ("url", "api_key", "values", "headers", "other_headers")}
    return plain | {name: list(step.templates.values()) for name, step in spec.steps.items()}


def _shared_values(spec: Probe, environ: Mapping[str, str]) -> dict[str, Any]:
    used = names_in(list(_templates(spec).values()))
    since = int(time.time()) - _CLOCK_SKEW

    def iso(moment: int) -> str:
        return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"

    times = {"since": since, "since_iso": iso(since), "until_iso": iso(since + 30 * 86400)}
    return times | {f"env.{name}": value for name, value in environ.items() if f"env.{name}" in used}


def _unknown_names(spec: Probe, shared: Mapping[str, Any], environ: Mapping[str, str]) -> Iterator[Problem]:
    given = [*spec.values, *(("api_key", "api_key_basic") if spec.api_key is not None else ()), *OF_AN_ACTION]
    for entry, template in _templates(spec).items():
        known = [*shared, *(() if entry in ("url", "api_key", "values") else given)]
        for name in names_in(template):
            if name.startswith("env.") and not environ.get(name[4:]):
                yield f"probe.{entry}", f"the environment variable {name[4:]} is not set"
            elif name not in known:
                yield f"probe.{entry}", f"unknown placeholder {{{name}}}; {nearest(name, known, '{{{}}}')}"


def _problems(target: Target) -> Iterator[Problem]:
    spec = target.spec
    for name, step in spec.steps.items():
        try:
            url = target.url_of(step)
        except ValueError:
            url = URL()
        assert step.http
        entry = "probe.url" if step.http.target.startswith("/") else f"probe.{name}.http"
        if url.scheme not in ("http", "https") or not url.host:
            yield entry, "give a whole URL, such as https://sandbox.example.com"
        elif url.user or url.password:
            yield entry, "put the credential in `headers`, not in the URL"
        elif url.host != target.url_of(step, dict.fromkeys(OF_AN_ACTION, "1")).host:
            yield entry, "the host cannot depend on an action"
        if name != "effects" and "id" not in names_in([spec.headers, list(step.templates.values())]):
            yield f"probe.{name}", 'it carries no key; add one, as in headers = { Idempotency-Key = "{id}" }'
    if not MARKS & set(spec.create.placeholders):
        yield "probe.create", "nothing tells one action from another; use {amount}, {text} or {email} in it"
    if any("\n" in text or "\r" in text for text in strings_in(target.values)):
        yield "probe", "a value that it uses has a line break in it; a key read from a file often ends in one"
