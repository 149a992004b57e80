"""An interrupt ends a run early, and what it had judged is kept."""

import asyncio
import os
import signal
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from indoubt.judge.results import Run

_ECHO = 0.5  # `timeout` and other wrappers deliver one interrupt twice: to the process, and to its group
_SHOW_CURSOR = b"\x1b[?25h\n"


class Work[T](Protocol):
    def run(self) -> Coroutine[Any, Any, T]: ...

    def so_far(self) -> T:
        """The outcome of a `run` that is under way and will go no further."""


class RunInterrupted(KeyboardInterrupt):
    """`outcome` is what the interrupted function would have returned, as far as it got."""

    def __init__(self, outcome: Any) -> None:
        super().__init__()
        self.outcome = outcome


class _Signals:
    main: asyncio.Task[Any] | None = None
    first: float | None = None

    @classmethod
    def handle(cls, *_: object) -> None:
        if cls.first is None:
            cls.first = time.monotonic()
            if not cls.main:
                raise KeyboardInterrupt
            if cls.main.cancel():  # if not, the run is over and only its report is left to write
                cls.main.get_loop().call_soon_threadsafe(lambda: None)
        elif time.monotonic() - cls.first > _ECHO:
            if sys.stderr.isatty():
                os.write(2, _SHOW_CURSOR)  # the live line hid it
            os._exit(130)  # the warden removes what is left


def take_signals() -> None:
    """For a process that makes one run and reports it. A second interrupt ends the process at once."""
    _Signals.main = _Signals.first = None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _Signals.handle)


def carry_out[T](opening: AbstractAsyncContextManager[Work[T]]) -> tuple[T, bool]:
    """The outcome, and whether it was interrupted. Raises KeyboardInterrupt if that came before the work began."""
    outcomes: list[T] = []

    async def main() -> None:
        _Signals.main = asyncio.current_task()
        async with opening as work:
            await _finish(work, outcomes.append)

    try:
        asyncio.run(main())
    except KeyboardInterrupt, asyncio.CancelledError:
        if not outcomes:
            raise KeyboardInterrupt from None
        return outcomes[0], True
    return outcomes[0], False


async def _finish[T](work: Work[T], keep: Callable[[T], None]) -> None:
    task = asyncio.create_task(work.run())
    try:
        keep(await asyncio.shield(task))
    except asyncio.CancelledError:
        try:
            # Judged first: winding down lifts faults out of turn, and what follows that is not the service's doing.
            keep(task.result() if task.done() else work.so_far())
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        raise


def returned[T](outcome: T, run: Run, interrupted: bool) -> T:
    """`run` is the outcome, or the part of it that is reported."""
    run.interrupted = interrupted
    if interrupted:
        raise RunInterrupted(outcome)
    return outcome
