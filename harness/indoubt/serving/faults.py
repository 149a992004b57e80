"""The gate's faults, by the names that `--fault` takes."""

from indoubt.gate.faults import Hold, LoseReplies
from indoubt.gate.switchboard import Call, Fault
from indoubt_providers import Reply


def _asks_for_effect(call: Call) -> bool:
    return bool(call.reading.effect)


class _ServerError:
    def wants(self, call: Call) -> bool:
        return _asks_for_effect(call)

    async def intercept(self, call: Call) -> Reply:
        outcome = call.board.providers[call.event.provider].handle(call.request, server_error=True)
        for notice in outcome.notices:
            call.board.on_notice(call.event, notice)
        return outcome.reply


class NamedFault:
    def __init__(self, name: str, times: int | None) -> None:
        self._left = times
        self._hold = Hold(_asks_for_effect, after_provider=name == "stall")
        others: dict[str, Fault] = {"lose-ack": LoseReplies(_asks_for_effect), "applied-then-500": _ServerError()}
        self._fault = others.get(name, self._hold)
        if name == "drop-request":
            self.lift()  # a hold that is already over closes each connection as it comes

    def wants(self, call: Call) -> bool:
        return self._left != 0 and self._fault.wants(call)

    async def intercept(self, call: Call) -> Reply | None:
        if self._left:
            self._left -= 1
        return await self._fault.intercept(call)

    def lift(self) -> None:
        """Close the connections that are stalled."""
        self._hold.release(answer=False)
