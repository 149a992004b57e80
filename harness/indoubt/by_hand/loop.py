"""An event loop in a thread of its own, so that the gate keeps answering while a test blocks."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="indoubt", daemon=True)
        self._thread.start()

    def wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def call[T](self, function: Callable[[], T]) -> T:
        """The gate and the fakes take no locks, so they are touched only from the loop."""

        async def work() -> T:
            return function()

        return self.wait(work())

    def close(self) -> None:
        self.wait(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
