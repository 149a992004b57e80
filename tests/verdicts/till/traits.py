"""What this copy of the till is like. With no trait it is correct, and refuses to retry an unknown."""

import os
import select
import threading

_TRAITS = set(os.environ["TRAITS"].split())
QUIET = float(os.environ["QUIET"])
LAG = float(os.environ["LAG"])
TIMEOUT = float(os.environ["TIMEOUT"])
WINDOW = float(os.environ.get("WINDOW", 24 * 3600))
serving = threading.local()


def has(*traits):
    return not _TRAITS.isdisjoint(traits)


def later(job, *arguments):
    """Well inside `quiet`, so that a busy machine does not make the till break its word."""
    threading.Timer(QUIET * 0.4, job, arguments).start()


def caller_has_left():
    return bool(select.select([serving.connection], [], [], 0)[0])
