"""`indoubt report`."""

import argparse
from pathlib import Path
from typing import Any

from indoubt.cli import outputs
from indoubt.errors import ConfigError
lazy from indoubt.report.saved import from_json


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "report",
        help="report a saved run again, with nothing running",
        description="Reports a run that `indoubt run --json` saved, and exits with that run's status.",
    )
    parser.add_argument("saved", type=Path, metavar="SAVED", help="a file written by --json")
    outputs.add_options(parser)
    parser.set_defaults(handler=_report)


def _report(options: argparse.Namespace) -> int:
    try:
        run = from_json(options.saved.read_bytes())
    except OSError as error:
        raise ConfigError(f"{options.saved}: {error.strerror}") from None
    except ConfigError as error:
        raise ConfigError(f"{options.saved}: {error}") from None
    outputs.require_writable(options, options.saved)
    outputs.write(options, run, outputs.terminal(options))
    return run.exit_status
