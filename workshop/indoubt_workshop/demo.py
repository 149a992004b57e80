"""`indoubt demo`: the five checks on a broken shop and on its fixed twin, both as real processes."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import indoubt
from indoubt_workshop.environment import bare_environment

_SHOP = Path(__file__).parent / "shop"
_VERSIONS = {
    "broken": "takes a charge with no reply for a failure, and lets a retry send it again",
    "fixed": "stores it as unknown, and refuses a retry until an operator has decided",
}


def add_command(commands: Any) -> None:
    parser = commands.add_parser("demo", help="watch a broken service charge twice and a fixed one pass")
    parser.set_defaults(handler=_demo)


def _demo(_: argparse.Namespace) -> int:
    terminal = indoubt.Terminal()
    terminal.say("Two shops charge a card at a fake Stripe. Each is killed before it hears the answer.", "bold")
    for version, behaviour in _VERSIONS.items():
        terminal.say(f"  The {version} one {behaviour}.")
    terminal.say()

    run = indoubt.run
    configs = {version: indoubt.load_config(_SHOP / f"{version}.toml", bare_environment()) for version in _VERSIONS}
    with terminal.progress() as progress, ThreadPoolExecutor(1) as pool:
        progress("running the five checks on both")
        fixed = pool.submit(run, configs["fixed"])
        runs = {"broken": run(configs["broken"]), "fixed": fixed.result()}

    for finished in runs.values():
        if finished.stopped:
            terminal.report(finished)
            return 3
    retry = next(result for result in runs["broken"].results if result.scenario == "retry-unknown")
    terminal.explain(runs["broken"], retry)
    terminal.compare(runs)
    charged_twice = any(finding.kind == "duplicate" for finding in retry.findings)
    if not charged_twice or runs["fixed"].exit_status:
        terminal.say("\nThat is not what the demo should show. This is the fixed shop's run:", "bold")
        terminal.report(runs["fixed"])
        return 3
    terminal.say("\nThe broken shop charged twice. The fixed shop passed all five checks.", "bold")
    terminal.say(f"Their source is in {_SHOP}. For your own service, start with `indoubt init`.")
    return 0
