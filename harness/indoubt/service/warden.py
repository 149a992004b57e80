"""Kills process trees. Run as a script, it does so when the harness goes away, however that ended.

It imports nothing of ours, so that it starts fast and stays small.
"""

import contextlib
import os
import shutil
import signal
import sys
from collections import defaultdict
from collections.abc import Collection

import psutil

MARK = "INDOUBT_TREE"


def kill_tree(mark: str, sessions: Collection[int]) -> list[psutil.Process]:
    """SIGKILL what we started: our sessions, daemons that left them but inherited `mark`, and their children."""
    # All are stopped first, so that no supervisor sees a worker die and acts on it.
    for session in sessions:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(session, signal.SIGSTOP)
    stopped: set[psutil.Process] = set()
    while found := find_tree(mark, sessions) - stopped:
        _signal(found, signal.SIGSTOP)
        stopped |= found
    _signal(stopped, signal.SIGKILL)
    return list(stopped)


def find_tree(mark: str, sessions: Collection[int]) -> set[psutil.Process]:
    members: list[psutil.Process] = []
    children: defaultdict[int, list[psutil.Process]] = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (session := os.getsid(pid)) in (0, os.getsid(0)):
                continue  # the kernel's, or the caller's own
            process = psutil.Process(pid)
            if session in sessions or process.environ().get(MARK, "").startswith(mark):
                members.append(process)
            else:
                children[process.ppid()].append(process)
    for member in members:
        members.extend(children.pop(member.pid, ()))
    return set(members)


def _signal(processes: Collection[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def _watch(mark: str, folder: str) -> None:
    sessions: set[int] = set()
    for line in sys.stdin:  # "+pid" and "-pid"; it ends when the harness does
        (sessions.add if line[0] == "+" else sessions.discard)(int(line[1:]))
    kill_tree(mark, sessions)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(*sys.argv[1:])
