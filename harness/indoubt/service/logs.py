"""Keeps the files that processes write their output to from filling the disk."""

import asyncio
import contextlib
import mmap
import sys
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
    if sys.platform == "linux":  # elsewhere only truncating frees room, and that loses lines written meanwhile
        with file.open("r+b") as stream, mmap.mmap(stream.fileno(), 0) as content:
            start, end = (
                place - place % mmap.PAGESIZE for place in (MAX_OUTPUT + mmap.PAGESIZE, len(content) - _KEPT_END)
            )
            content.madvise(mmap.MADV_REMOVE, start, max(0, end - start))
