"""`indoubt run`."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from indoubt.cli import outputs
from indoubt.config.durations import parse_duration
from indoubt.errors import ConfigError
lazy from indoubt.api import run
lazy from indoubt.config.load import load_config
lazy from indoubt.no_config.api import run_command
lazy from indoubt.no_config.job import DEFAULT_TIMEOUT

_FOR_COMMANDS = ("setup", "allow_host", "fake_host", "chat", "ignore_to", "timeout", "rerun_after")
_ABOUT_COMMANDS = (
    "With no config, indoubt runs COMMAND against fake providers, then kills it or loses the reply at each charge "
    "or email, and runs it again. Its arguments may hold {data_dir} and {id}, which stay the same for the rerun, "
    "and a fake's address: {stripe.url}, {smtp.host}, {smtp.port}."
)


def split_command(arguments: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """indoubt's own arguments, and the command after `run ... --`, which argparse must not read."""
    words = list(arguments)
    if words[:1] != ["run"] or "--" not in words:
        return words, None
    return words[: words.index("--")], words[words.index("--") + 1 :]


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run the scenarios against the service in a config, or check a command with no config",
        usage="%(prog)s [options] [CONFIG]\n       %(prog)s [options] -- COMMAND...",
    )
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="default: indoubt.toml")
    parser.add_argument("stray", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", action="append", default=[], metavar="ID", help="a scenario, or SCENARIO:OPERATION; repeatable"
    )
    parser.add_argument("--isolate", action="store_true", help="give each experiment a fresh service, one at a time")
    parser.add_argument("--strict", action="store_true", help="a skipped scenario fails the run")
    outputs.add_options(parser)
    add = parser.add_argument_group("with -- COMMAND", _ABOUT_COMMANDS).add_argument
    add("--setup", metavar="CMD", help="restores the command's own state before each experiment")
    add("--allow-host", action="append", metavar="HOST", help="let calls to this host through, for real; repeatable")
    add("--fake-host", action="append", type=_host_and_profile, metavar="HOST=PROFILE", help="fake this host too")
    add("--chat", metavar="FILE", help="a script of the fake OpenAI model's replies")
    add("--ignore-to", action="append", metavar="ADDRESS", help="do not judge mail to this address; repeatable")
    add("--timeout", type=_duration, metavar="DURATION", help="for one run of the command; default: 60s")
    add("--rerun-after", type=_duration, metavar="DURATION", help="wait so long before a rerun; default: 0s")
    parser.set_defaults(handler=_run)


def _run(options: argparse.Namespace) -> int:
    if (command := getattr(options, "command", None)) is not None:
        return _run_command(options, command)
    if options.stray:
        raise ConfigError(
            f"run takes one config. For a command, put `--` before it: indoubt run -- {options.config} ..."
        )
    for name in (name for name in _FOR_COMMANDS if getattr(options, name) is not None):
        raise ConfigError(f"--{name.replace('_', '-')} goes with `-- COMMAND`, not with a config")

    config = load_config(options.config or "indoubt.toml")
    outputs.require_writable(options, config.path)

    terminal = outputs.terminal(options)
    finished = outputs.outcome_of(
        lambda progress: run(
            config, only=options.only, isolate=options.isolate, strict=options.strict, progress=progress
        ),
        terminal,
    )
    outputs.write(options, finished, terminal)
    return finished.exit_status


def _run_command(options: argparse.Namespace, command: list[str]) -> int:
    if options.config:
        raise ConfigError(f"`{options.config}` stands before `--`: give a config or a command, not both")
    outputs.require_writable(options, *map(Path, filter(os.path.isfile, command)))

    terminal = outputs.terminal(options)
    finished = outputs.outcome_of(
        lambda progress: run_command(
            command,
            setup=options.setup,
            allow_hosts=options.allow_host or (),
            fake_hosts=dict(options.fake_host or ()),
            chat=options.chat,
            ignore_to=options.ignore_to or (),
            timeout=DEFAULT_TIMEOUT if options.timeout is None else options.timeout,
            rerun_after=options.rerun_after or 0.0,
            only=options.only,
            isolate=options.isolate,
            strict=options.strict,
            progress=progress,
        ),
        terminal,
    )
    outputs.write(options, finished, terminal)
    return finished.exit_status


def _duration(written: str) -> float:
    try:
        return parse_duration(written)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _host_and_profile(written: str) -> tuple[str, str]:
    host, _, profile = written.partition("=")
    if not (host and profile):
        raise argparse.ArgumentTypeError("write HOST=PROFILE, such as pay.example.test=stripe")
    return host, profile
