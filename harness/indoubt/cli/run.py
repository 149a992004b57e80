"""`indoubt run`."""

from __future__ import annotations

import argparse
from typing import Any

from indoubt.cli import outputs


def add_command(commands: Any) -> None:
    parser = commands.add_parser("run", help="run the scenarios against the service in a config")
    parser.add_argument("config", nargs="?", default="indoubt.toml", metavar="CONFIG", help="default: indoubt.toml")
    parser.add_argument(
        "--only", action="append", default=[], metavar="ID", help="a scenario, or SCENARIO:OPERATION; repeatable"
    )
    parser.add_argument("--isolate", action="store_true", help="give each experiment a fresh service")
    parser.add_argument("--strict", action="store_true", help="a skipped scenario fails the run")
    outputs.add_options(parser)
    parser.set_defaults(handler=_run)


def _run(options: argparse.Namespace) -> int:
    from indoubt.config.load import load_config

    config = load_config(options.config)
    outputs.require_writable(options, config.path)

    from indoubt.api import run

    terminal = outputs.terminal(options)
    with terminal.progress() as progress:
        finished = run(config, only=options.only, isolate=options.isolate, strict=options.strict, progress=progress)
    outputs.write(options, finished, terminal)
    return finished.exit_status
