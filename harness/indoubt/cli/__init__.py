"""The `indoubt` command. A command imports what it needs only once it runs, so `--help` is instant."""

import argparse
import atexit
import errno
import gc
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points, version
lazy import traceback

from indoubt.cli import explore, init, listing, probe, replay, report, run, serve
from indoubt.errors import ConfigError
lazy from indoubt.wording import printable

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_EXIT_STATUSES = (
    "exit status: 0 nothing failed, 1 a finding, 2 bad usage or config, "
    "3 something inconclusive, a required scenario skipped, or every scenario skipped"
)


def main(arguments: Sequence[str] | None = None) -> int:
    # A run keeps nearly all that it imports or records, so collections find little, and the one at exit nothing.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(
        prog="indoubt",
        description="Find out what a service does when it sent a charge or an email "
        "and never learned whether it went through.",
        epilog=_EXIT_STATUSES,
    )
    parser.add_argument("--version", action="version", version=f"indoubt {version('indoubt')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (run, explore, replay, report, listing, init, probe, serve):
        module.add_command(commands)
    for entry in entry_points(group="indoubt.commands"):
        entry.load()(commands)
    own, command = run.split_command(sys.argv[1:] if arguments is None else arguments)
    options = parser.parse_args(own, argparse.Namespace(command=command))

    # A cancelled CI job gets the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return int(options.handler(options))
    except ConfigError as error:
        for line in printable(str(error)).splitlines():
            print(f"indoubt: {line}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("indoubt: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        while isinstance(error, ExceptionGroup) and error.subgroup(OSError):
            error = error.exceptions[0]
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            where = f"{error.filename}: " if error.filename else ""
            print(f"indoubt: {where}{error.strerror}; make room, or set TMPDIR to another disk", file=sys.stderr)
            return 3
        traceback.print_exc()
        print("indoubt: this is a bug in indoubt, and says nothing of the service", file=sys.stderr)
        return 3
