"""A config that has been read, with its defaults worked out."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from indoubt.config.model import Document, Operation, Service
from indoubt.config.placeholders import names_in
from indoubt.config.providers import Provider, profile_of
from indoubt.config.resources import Grant, Settlement
from indoubt.config.steps import Step
from indoubt.config.stores import STORE_VALUES, Store, is_postgres
from indoubt_providers import Profile, profile_names
from indoubt_providers import Provider as Fake

SUBJECT_KINDS = ("operations", "grants", "settlements")
GATE = "gate"
PROVIDER_VALUES = ("url", "host", "port", "api_key", "webhook_secret", "window", "lag")


@dataclass(frozen=True)
class Config:
    path: Path  # as the user gave it
    folder: Path
    document: Document = field(repr=False)  # both may hold secrets
    environ: Mapping[str, str] = field(repr=False)
    _profiles: dict[str, Profile] = field(default_factory=dict, repr=False, compare=False)

    @property
    def service(self) -> Service:
        return self.document.service

    @property
    def operations(self) -> Mapping[str, Operation]:
        return self.document.operations

    @property
    def stores(self) -> Mapping[str, Store]:
        return self.document.stores

    @cached_property
    def subjects(self) -> dict[str, Operation | Grant | Settlement]:
        return {**self.operations, **self.document.grants, **self.document.settlements}

    def kind_of(self, subject: str) -> str:
        """The table that it stands in."""
        return next(kind for kind in SUBJECT_KINDS if subject in getattr(self.document, kind))

    @cached_property
    def steps(self) -> list[Step]:
        steps = [*self.service.login, self.service.recover, self.service.clock]
        for operation in self.operations.values():
            steps += operation.prepare
        steps += (step for table in self.subjects.values() for step in table.steps.values())
        return [step for step in steps if step]

    @cached_property
    def service_templates(self) -> dict[str, Any]:
        """The entries outside steps that may hold placeholders, by their key."""
        service = self.service
        templates: dict[str, Any] = {f"env.{name}": value for name, value in self.document.env.items()}
        templates |= {"service.setup": service.setup, "service.kill": service.kill, "service.url": service.url}
        templates |= {f"service.{key}": getattr(service, key) for key in ("image", "command", "volumes")}
        templates["service.ready"] = service.ready and service.ready.http
        templates |= {f"providers.{name}.webhook": table.webhook for name, table in self.document.providers.items()}
        for name, store in self.stores.items():
            templates |= {f"stores.{name}.url": store.url, f"stores.{name}.env": store.env}
        for name, process in service.start.items():
            templates[f"service.start.{name}".removesuffix(".service")] = [
                process.run,
                process.ready and process.ready.http,
            ]
        return templates

    @cached_property
    def placeholders(self) -> list[str]:
        in_steps = [step.templates for step in self.steps]
        return names_in([self.service_templates, self.service.headers, in_steps])

    @cached_property
    def providers(self) -> dict[str, Provider]:
        """With no [providers] table, a built-in one is there because the file names it."""
        if self.document.providers:
            return self.document.providers
        named = {name.partition(".")[0] for name in self.placeholders if "." in name}
        named |= {operation.provider or "" for operation in self.operations.values()}
        return {name: Provider() for name in profile_names() if name in named - self.stores.keys()}

    def profile(self, provider: str) -> Profile:
        if provider not in self._profiles:
            self._profiles[provider] = profile_of(provider, self.providers[provider])
        return self._profiles[provider]

    def window(self, provider: str) -> float | None:
        stated = self.providers[provider].window
        return self.profile(provider).window if stated is None else stated or None

    def new_fake(self, provider: str, share_of_lag: float = 1.0) -> Fake:
        table = self.providers[provider]
        lag = table.lag * share_of_lag
        return Fake(self.profile(provider), window=self.window(provider), lag=lag, webhooks=bool(table.webhook))

    def known(self, operation: str) -> dict[str, dict[str, str]]:
        """The reasons for an operation's listed findings, by scenario and kind."""
        known: dict[str, dict[str, str]] = {}
        for entry in self.document.known:
            if entry.subject in (None, operation):
                known.setdefault(entry.scenario, {}).update(dict.fromkeys(entry.kind, entry.reason))
        return known

    @cached_property
    def fixed_address(self) -> str | None:
        """The key of an address that two runs at once would both use."""
        if not {"port", "worker"} & set(names_in(self.service.url)):
            return "service.url"
        return next((f"providers.{name}.port" for name, provider in self.providers.items() if provider.port), None)

    @cached_property
    def toxiproxy_program(self) -> str | None:
        return shutil.which("toxiproxy-server", path=self.environ.get("PATH"))

    @cached_property
    def strace_program(self) -> str | None:
        return shutil.which("strace", path=self.environ.get("PATH"))

    @property
    def has_postgres(self) -> bool:
        return any(is_postgres(store.filled_url(self.environ, 0)) for store in self.stores.values())

    @property
    def runs_in_parallel(self) -> bool:
        """Whether several runs at once are known to stay out of each other's database."""
        stated = self.document.parallel
        return not self.fixed_address and ("worker" in self.placeholders if stated is None else stated)

    def provider_of(self, operation: str) -> str:
        return self.operations[operation].provider or next(iter(self.providers))

    @property
    def calls_service(self) -> bool:
        """Whether some step is a request to the service's own URL."""
        return any(
            step.http and (step.http.target.startswith("/") or "{port}" in step.http.target) for step in self.steps
        )

    def run_placeholders(self) -> Iterator[str]:
        """The names that have one value for a whole service."""
        yield from ("port", "data_dir", "worker", "quiet", "gate.proxy", "gate.ca")
        yield from (f"{provider}.{value}" for provider in self.providers for value in PROVIDER_VALUES)
        yield from (f"{store}.{value}" for store in self.stores for value in STORE_VALUES)
