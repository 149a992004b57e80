"""Running a command with no config from Python."""

import os
import shlex
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from indoubt.errors import ConfigError, nearest
from indoubt.interruption import carry_out, returned
from indoubt.judge.results import Run
from indoubt.no_config.chat import Chat
from indoubt.no_config.job import DEFAULT_TIMEOUT, Job
from indoubt.no_config.lanes import Lanes
from indoubt.no_config.runner import CommandRunner
from indoubt.vocabulary import COMMAND_CHECKS


def run_command(
    command: str | Sequence[str | os.PathLike[str]],
    *,
    setup: str | Sequence[str] | None = None,
    allow_hosts: Sequence[str] = (),
    fake_hosts: Mapping[str, str] | None = None,
    chat: str | os.PathLike[str] | None = None,
    ignore_to: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    rerun_after: float = 0.0,
    cwd: str | os.PathLike[str] = ".",
    only: Collection[str] = (),
    isolate: bool = False,
    strict: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> Run:
    """`indoubt run -- COMMAND`. A string is split as a shell would. `chat` is relative to `cwd`. Raises ConfigError."""
    for name, value in {"allow_hosts": allow_hosts, "ignore_to": ignore_to, "only": only}.items():
        if isinstance(value, str):
            raise ConfigError(f"{name}: expected a list; did you mean [{value!r}]?")
    for scenario in (name.partition(":")[0] for name in only):
        if scenario not in COMMAND_CHECKS:
            raise ConfigError(
                f"--only: a command has no check called `{scenario}`; {nearest(scenario, COMMAND_CHECKS)}"
            )
    try:
        arguments = shlex.split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
    except ValueError as error:
        raise ConfigError(f"cannot split the command into arguments: {str(error).lower()}") from None
    job = Job(
        arguments=arguments,
        setup=setup,
        allow_hosts=allow_hosts,
        fake_hosts=fake_hosts or {},
        chat=Path(chat) if chat else None,
        ignore_to=ignore_to,
        timeout=timeout,
        rerun_after=rerun_after,
        isolate=isolate,
        folder=Path(cwd).absolute(),
    )
    script = Chat.read(Path(cwd, chat)) if chat else Chat()

    @asynccontextmanager
    async def runner() -> AsyncIterator[CommandRunner]:
        async with AsyncExitStack() as stack:
            yield CommandRunner(Lanes(job, script, stack), only, progress)

    finished, interrupted = carry_out(runner())
    finished.required = list(COMMAND_CHECKS) if strict else []
    return returned(finished, finished, interrupted)
