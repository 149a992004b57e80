"""A provider's time, which a test can move."""

import time


class Clock:
    """Real time plus an offset, so a day-long window can expire at once."""

    def __init__(self) -> None:
        self._offset = 0.0

    def now(self) -> float:
        return time.time() + self._offset

    def advance(self, seconds: float) -> None:
        if not 0 <= seconds < float("inf"):
            raise ValueError(f"A clock advances by a finite number of seconds, zero or more, not {seconds}.")
        self._offset += seconds
