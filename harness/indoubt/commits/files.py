"""Commits to files, seen by strace. Linux only.

strace can kill at the Nth call by itself, but counts for each thread apart. So it stops the process after every call
instead, and we count, and let the process go on or not. A kill loses no written page, so just after a sync is the same
moment as just before it.
"""

import asyncio
import codecs
import contextlib
import os
import re
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import psutil

from indoubt.commits.points import Holds, Point
from indoubt.commits.sqlite_files import is_spent_journal, last_wal_commit
from indoubt.service.processes import Tree, Workspace, tail
from indoubt.waiting import poll

_CALLS = "fsync,fdatasync,?unlink,unlinkat,?rename,?renameat,renameat2"  # `?`: not on every architecture
_SYNC = re.compile(r"f(?:data)?sync\(\d+<(.*)>")
_MOVE = re.compile(r'(unlink|rename)\w*\([^"]*"((?:[^"\\]|\\.)*)"')
_ATTACH_LIMIT = 5.0


class FileWatch:
    def __init__(self, strace: str, workspace: Workspace, holds: Holds) -> None:
        self._holds = holds
        self._workspace = workspace
        self._tracers = Tree(workspace, "strace", workspace.folder)
        os.mkfifo(fifo := workspace.new_path("trace"))
        self._fifo = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)  # as a writer too, so that it never ends
        # -z prints a call only once it has returned, so the lines of several tracers do not mix.
        self._command = [strace, "-f", "-qq", "-y", "-z", "-o", str(fifo), "-e", f"trace={_CALLS}"]
        self._command += ["-e", "signal=STOP", "-e", f"inject={_CALLS}:signal=STOP"]
        self._unread = b""
        self._calls: dict[int, str] = {}  # by thread
        self._stopping: set[int] = set()
        self._synced: set[str] = set()
        self._wal_commits: set[bytes | None] = {None}
        asyncio.get_running_loop().add_reader(self._fifo, self._read)

    @property
    def launcher(self) -> list[str]:
        """Goes before a command. With -D the command stays our own child."""
        return [*self._command, "-D", "--"]

    async def attach(self, processes: list[psutil.Process]) -> str:
        """To all their threads and later children. Says why not, if it cannot."""
        if not (pids := [process.pid for process in processes if _is_untraced(process.pid)]):
            return ""
        log = self._workspace.new_path("log")
        tracer = await self._tracers.spawn([*self._command, *(f"-p{pid}" for pid in pids)], {}, log)
        await poll(lambda: tracer.returncode is not None or not any(map(_is_untraced, pids)), _ATTACH_LIMIT)
        if any(map(_is_untraced, pids)):
            cause = tail(log).rpartition(": ")[2] or "no answer"
            return f"strace could not attach ({cause}), which needs root or `kernel.yama.ptrace_scope=0`"
        return ""

    async def close(self) -> None:
        await self._tracers.kill()
        asyncio.get_running_loop().remove_reader(self._fifo)
        os.close(self._fifo)

    def _read(self) -> None:
        *lines, self._unread = (self._unread + os.read(self._fifo, 65536)).split(b"\n")
        for line in lines:
            if found := re.match(r"(\d+) +(.*)", line.decode("latin-1")):
                self._take(int(found[1]), found[2])

    def _take(self, thread: int, text: str) -> None:
        if not text.startswith("---"):
            self._calls[thread] = text
        elif "SI_KERNEL" in text:  # the injected signal, and not one of the service's own or of a kill
            self._stopping.add(thread)
        elif "stopped by" in text and thread in self._stopping:
            self._stopping.remove(thread)
            if not any(map(self._holds, self._points(thread, self._calls.pop(thread, "")))):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(thread, signal.SIGCONT)

    def _points(self, thread: int, call: str) -> Iterator[Point]:
        is_held = partial(_is_stopped, thread)
        if found := _SYNC.match(call):
            path = _path(found[1])
            self._synced.add(path.name)
            name = "a folder" if path.is_dir() else path.name
            yield Point(f"at a sync of {name}", _source(path), "sync", self._has_committed(path), is_held)
        elif (found := _MOVE.match(call)) and (path := _path(found[2])).name in self._synced:
            self._synced.remove(path.name)
            if found[1] == "rename" or path.name.endswith("-journal"):
                yield Point(f"after the {found[1]} of {path.name}", _source(path), found[1], True, is_held)

    def _has_committed(self, path: Path) -> bool:
        if path.name.endswith("-wal") and (commit := last_wal_commit(path)) not in self._wal_commits:
            self._wal_commits.add(commit)
            return True
        return path.name.endswith("-journal") and is_spent_journal(path)


def _path(escaped: str) -> Path:
    return Path(os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1")))


def _source(path: Path) -> str:
    """Other files may have a new name each time."""
    return re.sub(r"[\da-f]{4,}|\d+", "#", path.name) if path.name.endswith(("-wal", "-journal")) else "a file"


def _status(thread: int) -> str:
    try:
        return Path(f"/proc/{thread}/status").read_text(errors="replace")
    except OSError:
        return ""


def _is_stopped(thread: int) -> bool:
    return "\nState:\tt" in _status(thread).replace("\tT", "\tt")


def _is_untraced(pid: int) -> bool:
    statuses = (_status(int(task.name)) for task in Path(f"/proc/{pid}/task").glob("*"))
    return any(
        "\nTracerPid:\t0\n" in status and "\nState:\tZ" not in status and not status.startswith("Name:\tstrace\n")
        for status in statuses
    )
