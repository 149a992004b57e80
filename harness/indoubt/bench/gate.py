"""The gate's faults as `with` blocks. Leaving a block whose fault never landed fails the test."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from indoubt.bench.loop import BackgroundLoop
from indoubt.bench.service import Service
from indoubt.gate.faults import DeliverLate, Hold, LoseReplies, Selector
from indoubt.gate.switchboard import Call, Fault, Switchboard
from indoubt.waiting import poll
from indoubt_providers import Reply

EVERY_CALL = 0  # a hand-written test is one action

_LANDING_LIMIT = 30.0


def _asks_for_effect(call: Call) -> bool:
    return bool(call.reading.effect)


class _Counted:
    def __init__(self, fault: Fault, times: int | None) -> None:
        self.landed = 0
        self._fault, self._times = fault, times

    def wants(self, call: Call) -> bool:
        return (self._times is None or self.landed < self._times) and self._fault.wants(call)

    async def intercept(self, call: Call) -> Reply | None:
        self.landed += 1
        return await self._fault.intercept(call)


class _Drop:
    def __init__(self, selects: Selector) -> None:
        self.wants = selects

    async def intercept(self, call: Call) -> None:
        call.withhold()


class Gate:
    def __init__(self, loop: BackgroundLoop, board: Switchboard) -> None:
        self._loop = loop
        self._board = board

    def lose_acks(self, times: int | None = None) -> AbstractContextManager[object]:
        """The provider acts, and the connection closes with no reply: on every attempt, or the first `times`."""
        return self._armed(LoseReplies(_asks_for_effect), times)

    def drop_requests(self, times: int | None = None) -> AbstractContextManager[object]:
        """The same to the caller, but the provider gets nothing."""
        return self._armed(_Drop(_asks_for_effect), times)

    def cut_off(self) -> AbstractContextManager[object]:
        """Drops every call, lookups too. The service need not make one."""
        return self._armed(_Drop(lambda _: True), must_land=False)

    @contextmanager
    def deliver_late(self) -> Iterator[None]:
        """Drops the first request. It lands just after an empty lookup, or else at the end of the block."""
        late = DeliverLate(lambda call: not late.first and _asks_for_effect(call), lag=86400)
        with self._armed(late):
            yield
            self._loop.call(late.deliver)

    @contextmanager
    def hold(self, *, after_provider: bool = True) -> Iterator[Callable[[], None]]:
        """Keeps calls waiting until the block ends. Gives a function that returns once one is held."""
        hold = Hold(_asks_for_effect, after_provider=after_provider)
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

        with self._armed(Kill(_asks_for_effect, after_provider=applied)):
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
        counted = faults[EVERY_CALL] = _Counted(fault, times)
        try:
            yield
        finally:
            self._loop.call(faults.clear)
        if must_land and not counted.landed:
            raise AssertionError("The fault did not land: no call asked a fake for an effect inside the block.")
