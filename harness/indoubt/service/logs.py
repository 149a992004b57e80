"""Keeps the files that processes write their output to from filling the disk."""

import asyncio
import contextlib
import os
from pathlib import Path

MAX_OUTPUT = 8_000_000
_KEPT_END = 1_000_000
_MOST_ON_DISK = 32_000_000
_PERIOD = 0.1


class Trimmer:
    def __init__(self) -> None:
        self._files: set[Path] = set()
        self._timer: asyncio.TimerHandle | None = None

    def watch(self, *files: Path) -> None:
        self._files.update(files)
        self._timer = self._timer or asyncio.get_running_loop().call_later(_PERIOD, self._trim)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _trim(self) -> None:
        self._files, self._timer = set(filter(Path.exists, self._files)), None
        for file in self._files:
            with contextlib.suppress(OSError):
                if file.stat().st_blocks * 512 > _MOST_ON_DISK:
                    _hollow_out(file)
        self.watch()


def _hollow_out(file: Path) -> None:
    """Its middle becomes a hole, which takes no room, so its size and every offset into it stay true."""
    with file.open("r+b", buffering=0) as stream:
        place = max(MAX_OUTPUT, stream.seek(0, os.SEEK_END) - _KEPT_END)
        end = os.pread(stream.fileno(), _KEPT_END, place)
        stream.truncate(MAX_OUTPUT)
        stream.truncate(place + len(end))
        os.pwrite(stream.fileno(), end, place)
