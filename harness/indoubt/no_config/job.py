"""What the user asked for: checked, turned into a config, and written back as a command line."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from indoubt.config.config import PROVIDER_VALUES, Config
from indoubt.config.credentials import live_places
from indoubt.config.model import Document, Gate, Operation
from indoubt.config.placeholders import PER_ACTION, fill, names_in
from indoubt.config.providers import Provider
from indoubt.config.steps import Step
from indoubt.config.table import Command, Host
from indoubt.errors import ConfigError, nearest
from indoubt.history.secrets import Secrets
from indoubt_providers import load_profile, profile_names

DEFAULT_TIMEOUT = 60.0

_PLACEHOLDER = re.compile(r"(\{[\w.]+\})")
_NEAR_ENOUGH = 0.8  # for a name in braces to be taken for a mistyped placeholder


@dataclass(frozen=True)
class Job:
    arguments: Sequence[str]
    setup: str | Sequence[str] | None
    allow_hosts: Sequence[str]
    fake_hosts: Mapping[str, str]  # profiles, by host
    chat: Path | None
    ignore_to: Sequence[str]
    timeout: float
    rerun_after: float
    isolate: bool
    folder: Path

    @cached_property
    def setup_arguments(self) -> list[str]:
        if self.setup is None:
            return []
        return _checked(Command, self.setup, "--setup") if isinstance(self.setup, str) else list(self.setup)

    @property
    def knows_a_rerun(self) -> bool:
        return bool(self.setup or {"id", "data_dir"} & set(names_in(self.arguments)))

    @property
    def has_own_state(self) -> bool:
        """Whether each experiment seems to keep all its state apart from the others'."""
        lines = filter(None, [self.arguments, self.setup_arguments])
        return all("data_dir" in names_in(line) for line in lines)

    @cached_property
    def config(self) -> Config:
        """Raises ConfigError for whatever is wrong with the job."""
        if not self.arguments:
            raise ConfigError("give the command after `--`, as in: indoubt run -- python job.py {data_dir}")
        if not self.timeout > 0:
            raise ConfigError("--timeout: it must be more than zero")
        if not self.folder.is_dir():
            raise ConfigError(f"{self.folder}: no such folder to run the command in")
        # Not validated: the user's shell has split the command already, so a `|` among its arguments is meant.
        submit, setup = (Step.model_construct(run=list(line)) for line in (self.arguments, self.setup_arguments))
        document = Document.model_construct(
            providers=self._providers(),
            gate=Gate(allow_hosts=[_checked(Host, host, "--allow-host") for host in self.allow_hosts]),
            operations={"run": Operation.model_construct(submit=submit, prepare=[setup])},
        )
        config = Config(Path("the command"), self.folder, document, dict(os.environ))
        if problems := [*self._unrunnable(), *self._wrong_placeholders(config), *_live_credentials(config)]:
            raise ConfigError("\n".join(dict.fromkeys(problems)))
        return config

    def command_line(self, secrets: Secrets, only: str = "") -> str:
        """With `only`, the whole line that repeats that result. Without, the user's command alone."""
        command = shlex.join(_masked(argument, secrets) for argument in self.arguments)
        if not only:
            return command
        options = [
            ("--only", only),
            ("--setup", shlex.join(_masked(argument, secrets) for argument in self.setup_arguments)),
            *(("--allow-host", host) for host in self.allow_hosts),
            *(("--fake-host", f"{host}={profile}") for host, profile in self.fake_hosts.items()),
            *(("--ignore-to", address) for address in self.ignore_to),
            ("--chat", str(self.chat or "")),
            ("--timeout", f"{self.timeout:g}s" * (self.timeout != DEFAULT_TIMEOUT)),
            ("--rerun-after", f"{self.rerun_after:g}s" * bool(self.rerun_after)),
        ]
        words = [word for option in options if option[1] for word in option] + ["--isolate"] * self.isolate
        elsewhere = "" if self.folder == Path.cwd() else f"cd {shlex.quote(str(self.folder))} && "
        return f"{elsewhere}indoubt run {shlex.join(words)} -- {command}"

    def _providers(self) -> dict[str, Provider]:
        hosts = {name: list(load_profile(name).hosts) for name in profile_names()}
        for host, profile in self.fake_hosts.items():
            speaking_http = [name for name in hosts if load_profile(name).protocol == "http"]
            if profile not in speaking_http:
                hint = nearest(profile, speaking_http)
                raise ConfigError(f"--fake-host {host}={profile}: no HTTP provider is called `{profile}`; {hint}")
            hosts[profile].append(_checked(Host, host, "--fake-host"))
        # No lag: a real rerun comes long after a search has caught up, and ours comes at once.
        return {name: Provider.model_construct(hosts=names, lag=0.0) for name, names in hosts.items()}

    def _unrunnable(self) -> Iterator[str]:
        program = self.arguments[0]
        found = shutil.which(self.folder / program if "/" in program else program)
        if re.match(r"[A-Za-z_]\w*=", program):
            yield f"`{program.partition('=')[0]}=...` needs a shell, and none is involved; put `env` before it"
        elif not (found or self.setup or names_in(program)):  # `--setup` may be what builds it
            hint = "; give each argument apart, or use sh -c '...'" * (" " in program)
            yield f"cannot run `{program}`: no such program, or it is not executable{hint}"

    def _wrong_placeholders(self, config: Config) -> Iterator[str]:
        known = [*PER_ACTION, *(name for name in config.run_placeholders() if name != "quiet")]
        for argument in (*self.arguments, *self.setup_arguments):
            for name in names_in(argument):
                in_shell = f"${{{name}}}" in argument
                literal = f"For the braces themselves, write {{{{{name}}}}}."
                if name.startswith("env.") and name.removeprefix("env.") not in config.environ:
                    yield f"{{{name}}} needs the environment variable {name.removeprefix('env.')}"
                elif name in known and in_shell:
                    yield f"${{{name}}} could be the shell's variable or indoubt's placeholder. {literal}"
                elif name not in known and not in_shell and _looks_meant(name, known):
                    yield f"unknown placeholder {{{name}}}; {_hint(name, known)} {literal}"


def filled(arguments: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """A name in braces that is no placeholder stays as it is: `${HOME}`, or awk's `{print}`."""
    usable = {name: f"{{{name}}}" for name in names_in(arguments)} | dict(values)
    return [fill(argument, usable) for argument in arguments]


def _looks_meant(name: str, known: list[str]) -> bool:
    if name.startswith("env.") or name != name.strip():
        return False
    owner, _, value = name.rpartition(".")
    return bool((owner and value in PROVIDER_VALUES) or get_close_matches(name.lower(), known, cutoff=_NEAR_ENOUGH))


def _hint(name: str, known: list[str]) -> str:
    if meant := get_close_matches(name.lower(), known, n=1, cutoff=_NEAR_ENOUGH):
        return f"did you mean {{{meant[0]}}}?"
    return f"the providers are {', '.join(profile_names())}."


def _live_credentials(config: Config) -> Iterator[str]:
    for where, provider in live_places(config):
        variable = where.removeprefix("environment variable ")
        place, fix = where, f"Start with: env {variable}={config.profile(provider).api_key} indoubt run ..."
        if variable == where:
            place, fix = "the command line", f"Write {{{provider}.api_key}} in its place."
        yield f"{place} holds what looks like a live {provider} credential, so the command could act for real. {fix}"


def _masked(argument: str, secrets: Secrets) -> str:
    """A placeholder is no secret, even after `api_key=`."""
    return "".join(part if place % 2 else secrets.mask(part) for place, part in enumerate(_PLACEHOLDER.split(argument)))


def _checked(kind: Any, written: str, option: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(written)
    except ValidationError as error:
        cause = str(error.errors()[0]["ctx"]["error"]).removesuffix(", and put variables under [env]")
        raise ConfigError(f"{option}: {cause}") from None
