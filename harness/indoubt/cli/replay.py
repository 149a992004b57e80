"""`indoubt replay`."""

import argparse
from pathlib import Path
from typing import Any

from indoubt.cli import outputs
lazy from indoubt.exploring import replay_file
lazy from indoubt.exploring.api import replay


def add_command(commands: Any) -> None:
    parser = commands.add_parser("replay", help="run a schedule that `indoubt explore` saved")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--config", metavar="CONFIG", help="default: the one that the file names")
    outputs.add_options(parser)
    parser.set_defaults(handler=_replay)


def _replay(options: argparse.Namespace) -> int:
    replay_file.read(options.file)  # first, since the next line needs the file to exist
    outputs.require_writable(options, options.file)
    terminal = outputs.terminal(options)
    finished = outputs.outcome_of(lambda progress: replay(options.file, options.config, progress=progress), terminal)
    outputs.write(options, finished, terminal)
    return finished.exit_status
