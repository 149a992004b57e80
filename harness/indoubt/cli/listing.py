"""`indoubt list`."""

import argparse
from pathlib import Path
from typing import Any

lazy from indoubt.catalogue import installed_scenarios
lazy from indoubt.config.load import load_config
lazy from indoubt.report.terminal import Terminal
lazy from indoubt.scenario import Subject, unmet
lazy from indoubt.wording import printable


def add_command(commands: Any) -> None:
    parser = commands.add_parser("list", help="list the scenarios and what each needs")
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="also say which of them this config unlocks")
    parser.set_defaults(handler=_list)


def _list(options: argparse.Namespace) -> int:
    config = load_config(Path(options.config)) if options.config else None
    subjects = [Subject(name, config) for name in config.subjects] if config else []
    terminal = Terminal()
    for scenario in installed_scenarios():
        needs = [need for need in (scenario.only_with, *scenario.needs) if need]
        terminal.say(scenario.id, "bold")
        terminal.say(f"  {scenario.summary}")
        terminal.say(
            f"  needs, in [{scenario.about}.NAME]: {'; '.join(need.entry for need in needs) or 'nothing more'}", "dim"
        )
        for subject in (subject for subject in subjects if subject.kind == scenario.about):
            lacking = unmet(needs, subject)
            state = f"lacks {lacking}" if lacking else "ready"
            terminal.say(f"  {printable(subject.name)}: {state}", "yellow" if lacking else "green")
    return 0
