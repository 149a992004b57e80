"""The gate's faults as `with` blocks. Leaving a block whose fault never landed fails the test."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from indoubt.by_hand.loop import BackgroundLoop
from indoubt.by_hand.service import Service
from indoubt.gate.faults import DeliverLate, Drop, Hold, Limited, LoseReplies, asks_for_effect
from indoubt.gate.switchboard import EVERY_CALL, Call, Fault, Switchboard
from indoubt.history.events import Routed
from indoubt.history.log import only
from indoubt.unbegun import watch_calls
from indoubt.waiting import poll

_LANDING_LIMIT = 30.0


@watch_calls
class Gate:
    def __init__(self, loop: BackgroundLoop, board: Switchboard) -> None:
        self.unbegun: Counter[str] = Counter()
        self._loop = loop
        self._board = board

    @contextmanager
    def lose_acks(self, times: int | None = None) -> Iterator[None]:
        """The provider acts, and the connection closes with no reply: on every attempt, or the first `times`."""
        with self._armed(LoseReplies(asks_for_effect), times):
            yield

    @contextmanager
    def drop_requests(self, times: int | None = None) -> Iterator[None]:
        """The same to the caller, but the provider gets nothing."""
        with self._armed(Drop(asks_for_effect), times):
            yield

    @contextmanager
    def cut_off(self) -> Iterator[None]:
        """Drops every call, lookups too. The service need not make one."""
        with self._armed(Drop(lambda _: True), must_land=False):
            yield

    @contextmanager
    def deliver_late(self) -> Iterator[None]:
        """Drops the first request. It lands just after an empty lookup, or else at the end of the block."""
        late = DeliverLate(lambda call: not late.first and asks_for_effect(call), lag=86400)
        with self._armed(late):
            yield
            self._loop.call(late.deliver)

    @contextmanager
    def hold(self, *, after_provider: bool = True) -> Iterator[Callable[[], None]]:
        """Keeps calls waiting until the block ends. Gives a function that returns once one is held."""
        hold = Hold(asks_for_effect, after_provider=after_provider)
        try:
            with self._armed(hold):
                yield lambda: self._require(lambda: bool(hold.open_calls), "no call was held")
        finally:
            self._loop.call(lambda: hold.release(answer=True))

    @contextmanager
    def kill_before_ack(self, service: Service, *, applied: bool = True) -> Iterator[None]:
        """Kills the service as soon as it asks for an effect, which the provider makes or never hears of."""
        killed: list[bool] = []

        class Kill(Hold):
            async def intercept(self, call: Call) -> None:
                self.take(call)
                if len(self.calls) == 1:
                    was_waiting = call.connected()
                    await service.control.kill()
                    killed.append(was_waiting and await poll(lambda: not call.connected(), 5))

        with self._armed(Kill(asks_for_effect, after_provider=applied)):
            yield
            self._require(lambda: bool(killed), "the service asked for no effect")  # a worker may be slower
            if not killed[0]:
                raise AssertionError("The fault did not land: the killed service was not waiting for that call.")

    def _require(self, condition: Callable[[], bool], otherwise: str) -> None:
        if not self._loop.wait(poll(condition, _LANDING_LIMIT)):
            raise AssertionError(f"The fault did not land: {otherwise} within {_LANDING_LIMIT:g} s.")

    @contextmanager
    def _armed(self, fault: Fault, times: int | None = None, *, must_land: bool = True) -> Iterator[None]:
        faults = self._board.faults
        if EVERY_CALL in faults:
            raise RuntimeError("The gate holds one fault at a time: leave the outer `with` block first.")
        limited = faults[EVERY_CALL] = Limited(fault, times)
        try:
            yield
        finally:
            self._loop.call(faults.clear)
        if must_land and not limited.struck:
            raise AssertionError("The fault did not land: no call asked a fake for an effect inside the block.")
        seen = [one for one in only(Routed, self._board.history.events) if one.status and one.call in limited.struck]
        if seen and all(one.error for one in seen):
            raise AssertionError(f"The fault did not land: the provider refused the request with {seen[0].error}")
