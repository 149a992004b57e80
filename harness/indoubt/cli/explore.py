"""`indoubt explore`."""

import argparse
import os
import sys
from typing import Any

from indoubt.cli import outputs
from indoubt.errors import ConfigError
lazy from indoubt.config.durations import parse_duration
lazy from indoubt.config.load import load_config
lazy from indoubt.exploring.api import explore
lazy from indoubt.wording import printable


def add_command(commands: Any) -> None:
    parser = commands.add_parser("explore", help="search schedules of faults for one that the service fails")
    parser.add_argument("config", nargs="?", default="indoubt.toml", metavar="CONFIG", help="default: indoubt.toml")
    parser.add_argument("--budget", default="60s", metavar="TIME", help="no round begins after it; default: 60s")
    parser.add_argument("--seed", type=int, metavar="N", help="repeat a search; default: a new one")
    parser.add_argument("--schedules", type=int, metavar="N", help="stop after so many, if the budget lasts")
    parser.add_argument("--save", metavar="FILE", help="where a failure is saved; default: beside the config")
    outputs.add_options(parser)
    parser.set_defaults(handler=_explore)


def _explore(options: argparse.Namespace) -> int:
    try:
        budget = parse_duration(options.budget)
    except ValueError as error:
        raise ConfigError(f"--budget: {error}") from None
    config = load_config(options.config)
    outputs.require_writable(options, config.path)
    if options.save and options.json and os.path.realpath(options.save) == os.path.realpath(options.json):
        raise ConfigError(f"--save {options.save}: --json is written there too; give each its own file")

    terminal = outputs.terminal(options)
    found = outputs.outcome_of(
        lambda progress: explore(
            config, budget=budget, seed=options.seed, schedules=options.schedules, save=options.save, progress=progress
        ),
        terminal,
    )
    outputs.write(options, found.run, terminal)
    if found.scenario:
        terminal.say()
        terminal.say(printable(f"Saved as {found.saved}. " * bool(found.saved) + "As a scenario to paste:"), "bold")
        # Not through the terminal, which would wrap its lines.
        print(f"\n{found.scenario}", end="", file=sys.stderr if "-" in vars(options).values() else sys.stdout)
    return found.run.exit_status
