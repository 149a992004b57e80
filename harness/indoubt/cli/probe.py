"""`indoubt probe`."""

import argparse
import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from indoubt.cli import outputs
from indoubt.errors import ConfigError
lazy from indoubt.probing.api import probe
lazy from indoubt.probing.profile_file import HEADING
lazy from indoubt.probing.table import lines_of
lazy from indoubt.writing import write_whole


def add_command(commands: Any) -> None:
    parser = commands.add_parser("probe", help="measure a real provider's idempotency against its claims")
    parser.add_argument("config", metavar="CONFIG", type=Path, help="a file with a [probe] table")
    parser.add_argument("--json", metavar="FILE", help="write the result there; - is standard output")
    parser.add_argument(
        "--write-profile", metavar="FILE", type=Path, help="write a profile that does what was measured"
    )
    parser.add_argument("--resume", metavar="FILE", type=Path, help="keep planted keys there, and try those now due")
    parser.add_argument("--wait", metavar="1h", help="stay this long for keys to age")
    parser.add_argument("--yes", action="store_true", help="call a host that is not loopback without asking")
    parser.add_argument("--evidence", action="store_true", help="show the requests behind every measurement")
    parser.set_defaults(handler=_probe, junit=None, html=None, markdown=None)


def _probe(options: argparse.Namespace) -> int:
    _require_writable(options)
    terminal = outputs.terminal(options)
    with ExitStack() as stack:
        shown: list[Any] = []

        def progress(message: str) -> None:
            if not shown:  # not before the question, which a spinner would draw over
                shown.append(stack.enter_context(terminal.progress()))
            shown[0](message)

        yes = _announce if options.yes else _ask if sys.stdin and sys.stdin.isatty() else False
        result = probe(options.config, resume=options.resume, wait=options.wait, yes=yes, progress=progress)
    terminal.show(lines_of(result, all_evidence=options.evidence))
    document = json.dumps(result.as_json(), indent=2) + "\n"
    try:
        if options.json == "-":
            sys.stdout.write(document)
        elif options.json:
            write_whole(Path(options.json), document)
        if options.write_profile and result.profile:
            write_whole(options.write_profile, result.profile)
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None
    return result.exit_status


def _announce(notice: str) -> bool:
    print(notice, file=sys.stderr)
    return True


def _ask(notice: str) -> bool:
    print(f"{notice}\nGo ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _require_writable(options: argparse.Namespace) -> None:
    outputs.require_writable(options, *filter(Path.exists, [options.config]))
    files = [os.path.realpath(file) for file in (options.json, options.write_profile, options.resume) if file]
    if len(set(files)) < len(files):
        raise ConfigError("--json, --write-profile and --resume each need a file of their own")
    if not (file := options.write_profile):
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        before = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    except OSError as error:
        raise ConfigError(f"--write-profile {file}: {error.strerror}") from None
    if before and not before.startswith(HEADING):
        raise ConfigError(f"--write-profile {file}: that would overwrite a file that no probe wrote")
