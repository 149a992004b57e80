"""One test's fakes, gate, ledger and services."""

import itertools
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from indoubt.by_hand.gate import Gate
from indoubt.by_hand.loop import BackgroundLoop
from indoubt.by_hand.service import Service
from indoubt.config.config import GATE, Config
from indoubt.config.load import check_config
from indoubt.config.placeholders import names_in
from indoubt.errors import ConfigError
from indoubt.gate.listeners import Listeners
from indoubt.gate.switchboard import EVERY_CALL, Switchboard
from indoubt.gate.ties import Ties
from indoubt.history.log import History
from indoubt.service.ports import reserve_port
from indoubt.service.processes import Workspace
from indoubt.service.settings import Settings
from indoubt.unbegun import first_unbegun
from indoubt_providers import Attempt, Effect, Provider, profile_names


@dataclass(frozen=True)
class FakeProvider:
    host: str
    port: int
    api_key: str
    fake: Provider

    @property
    def url(self) -> str:
        return f"{self.fake.profile.protocol}://{self.host}:{self.port}"

    def advance(self, seconds: float) -> None:
        """Moves the provider's clock, to expire keys or let a search catch up."""
        self.fake.clock.advance(seconds)


@dataclass(frozen=True)
class Ledger:
    """The ledgers of all of a test's fakes."""

    _providers: Mapping[str, Provider]

    @property
    def effects(self) -> list[Effect]:
        """Money moved and mail accepted."""
        return list(itertools.chain(*(provider.ledger.effects for provider in self._providers.values())))

    @property
    def attempts(self) -> list[Attempt]:
        """Every request that a provider got, whatever came of it."""
        return list(itertools.chain(*(provider.ledger.attempts for provider in self._providers.values())))

    def __repr__(self) -> str:
        return f"Ledger({'; '.join(f'{effect.kind} {effect.summary}' for effect in self.effects)})"


class Bench:
    def __init__(self, folder: Path, worker: int = 0) -> None:
        """Commands run in `folder`."""
        self._folder, self._worker = folder, worker
        self._cleanup = ExitStack()
        self._loop = BackgroundLoop()
        self._cleanup.callback(self._loop.close)
        self._tables: dict[str, dict[str, Any]] = {}
        self._fakes: dict[str, Provider] = {}
        self._listeners = Listeners()
        self._cleanup.callback(lambda: self._loop.wait(self._listeners.close()))
        board = self._listeners.board = Switchboard(History(), self._fakes, Ties())
        board.sole = EVERY_CALL
        self.gate = Gate(self._loop, board)
        self.ledger = Ledger(self._fakes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        if lack := first_unbegun(self.gate):
            raise AssertionError(lack)

    def provider(self, name: str, **table: Any) -> FakeProvider:
        """Takes the keys of a config's `[providers.NAME]`."""
        if name in self._tables:
            raise ConfigError(f"a provider is already called `{name}`; give the second another name and a `profile`")
        config = self._config("indoubt_provider", {"providers": {name: table}}, {})
        self._tables[name] = table
        fake = self._fakes[name] = config.new_fake(name)
        self._loop.wait(self._listeners.listen(config, name))
        return FakeProvider(*self._listeners.addresses[name], fake.profile.api_key, fake)

    def service(self, start: Any, env: Mapping[str, Any] | None = None, cwd: str | Path = ".", **table: Any) -> Service:
        """Takes the keys of a config's `[service]`, and its `[env]`. The service is ready when this returns."""
        variables = {name: str(value) if isinstance(value, Path) else value for name, value in (env or {}).items()}
        written: dict[str, Any] = {"service": {"start": start, **table}, "env": variables}
        for name in {name.partition(".")[0] for name in names_in(written)} & set(profile_names()) - self._tables.keys():
            self.provider(name)
        config = self._config("indoubt_service", written | {"providers": self._tables}, os.environ, cwd)
        port = self._cleanup.enter_context(reserve_port()).getsockname()[1]
        workspace = Workspace()
        self._cleanup.callback(workspace.close)
        listeners = self._listeners
        if GATE not in listeners.addresses:
            self._loop.wait(listeners.listen_as_proxy(config))
        settings = Settings(config, workspace, port, self._worker, listeners.addresses, listeners.authority.pem, {})
        service = Service(self._loop, settings, workspace)
        self._cleanup.callback(service.stop)
        service.set_up()
        service.start()
        return service

    def _config(
        self, source: str, written: dict[str, Any], environ: Mapping[str, str], cwd: str | Path = "."
    ) -> Config:
        return check_config(written, Path(source), self._folder / cwd, environ)
