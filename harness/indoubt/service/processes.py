"""Every process of a run starts here, so that none can outlive it."""

import asyncio
import contextlib
import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import psutil

from indoubt.errors import Inconclusive
from indoubt.service import warden
from indoubt.service.logs import MAX_OUTPUT, Trimmer
from indoubt.waiting import poll

_SETUP_LIMIT = 600.0
_TAIL_BYTES = 1500
_LEAST_ROOM = 256_000


class Workspace:
    """A run's scratch folder, and the warden that cleans up after the run even if the harness is killed."""

    open: ClassVar[dict[str, Workspace]] = {}  # by mark

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="indoubt-"))
        self.mark = uuid.uuid4().hex
        self.trimmer = Trimmer()
        self._names = itertools.count()
        self._warden = subprocess.Popen(
            [sys.executable, "-P", warden.__file__, self.mark, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.open[self.mark] = self

    def new_path(self, suffix: str) -> Path:
        return self.folder / f"{next(self._names)}-{suffix}"

    def require_room(self) -> None:
        """A service that cannot save its records would be blamed for forgetting them."""
        disk = shutil.disk_usage(self.folder)
        if disk.total and disk.free < _LEAST_ROOM:
            raise Inconclusive(f"The disk of {self.folder.parent} is full. Make room, or set TMPDIR to another disk.")

    def tell_warden(self, sign: str, subject: int | str) -> None:
        assert self._warden.stdin
        self._warden.stdin.write(f"{sign}{subject}\n".encode())

    def close(self) -> None:
        self.open.pop(self.mark, None)
        self.trimmer.close()
        self._warden.communicate(b".")


class Tree:
    """Processes that die together."""

    def __init__(self, workspace: Workspace, name: str, cwd: Path) -> None:
        self._workspace = workspace
        self._mark = f"{workspace.mark}/{name}"
        self._cwd = cwd
        self._sessions: dict[int, asyncio.subprocess.Process] = {}

    async def spawn(
        self, arguments: Sequence[str], env: Mapping[str, str], output: Path, errors: Path | None = None
    ) -> asyncio.subprocess.Process:
        # Files, not pipes: a daemon that inherits a pipe keeps it open, and a full one blocks the service.
        with output.open("ab") as stdout, (errors or output).open("ab") as stderr:
            try:
                process = await asyncio.create_subprocess_exec(
                    *arguments,
                    cwd=self._cwd,
                    env={**env, warden.MARK: self._mark},
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                raise Inconclusive(f"Cannot run `{shlex.join(arguments)}`: {cause}.") from None
        self._sessions[process.pid] = process
        self._workspace.tell_warden("+", process.pid)
        self._workspace.trimmer.watch(output, errors or output)
        return process

    async def run(self, arguments: Sequence[str], env: Mapping[str, str], limit: float) -> tuple[int | None, str, str]:
        """The exit status (None past `limit`), standard output and the end of standard error."""
        output, errors = self._workspace.new_path("out"), self._workspace.new_path("err")
        process = await self.spawn(arguments, env, output, errors)
        try:
            async with asyncio.timeout(limit):
                status: int | None = await process.wait()
        except TimeoutError:
            warden.kill_tree(f"{self._mark}/none", [process.pid])
            await process.wait()
            status = None
        self._forget_if_ended(process.pid)
        with output.open(errors="replace") as written:
            result = status, written.read(MAX_OUTPUT), tail(errors)
        output.unlink()
        errors.unlink()
        return result

    async def must_run(self, name: str, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        """For a command that only sets the scene. `name` begins the sentence that says how it failed."""
        status, output, errors = await self.run(arguments, env, _SETUP_LIMIT)
        if status != 0:
            outcome = f"ran past {_SETUP_LIMIT:g} s" if status is None else f"exited with status {status}"
            raise Inconclusive(f"{name} {outcome}.", "\n".join([*output.splitlines()[-5:], errors]).strip())

    def forget_ended(self) -> bool:
        """Whether every process group is gone. It spares a slow search of all processes."""
        for session in list(self._sessions):
            self._forget_if_ended(session)
        return not self._sessions

    @property
    def members(self) -> list[psutil.Process]:
        return list(filter(_is_alive, warden.find_tree(self._mark, self._sessions)))

    @property
    def is_empty(self) -> bool:
        return not self.members

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """A stopped process still dies of SIGKILL, so the warden needs to know nothing of this."""
        stopped = warden.stop_tree(self._mark, self._sessions)
        try:
            yield
        finally:
            warden.signal_all(stopped, signal.SIGCONT)

    async def kill(self) -> None:
        sessions = dict(self._sessions)
        killed = warden.kill_tree(self._mark, sessions)
        for session, leader in sessions.items():
            await leader.wait()
            self._forget(session)
        await poll(lambda: not any(map(_is_alive, killed)), 5)

    def _forget_if_ended(self, session: int) -> None:
        try:
            os.killpg(session, 0)
        except OSError:
            self._forget(session)  # nothing is left of it, so its id may be given to a stranger

    def _forget(self, session: int) -> None:
        if self._sessions.pop(session, None):
            self._workspace.tell_warden("-", session)


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        # The first thread turns zombie while the others still hold the process's ports and locks.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    return False


def tail(log: Path, size: int = _TAIL_BYTES) -> str:
    with log.open("rb") as file:
        start = file.seek(max(0, log.stat().st_size - size))
        text = file.read(size).decode(errors="replace")
    text = re.sub(r"\x1b\[[\d;]*m", "", text)  # colours
    # A cut line is left out where possible: half of a secret would not be masked.
    return ((text.partition("\n")[2] if start else "") or text).rstrip()
