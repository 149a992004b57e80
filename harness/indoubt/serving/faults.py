"""The gate's faults, by the names that `--fault` takes."""

from indoubt.gate.faults import Drop, Hold, Limited, LoseReplies, asks_for_effect
from indoubt.gate.switchboard import Call, Fault
from indoubt_providers import Reply


class _ServerError:
    def wants(self, call: Call) -> bool:
        return asks_for_effect(call)

    async def intercept(self, call: Call) -> Reply:
        outcome = call.board.providers[call.event.provider].handle(call.request, server_error=True)
        for notice in outcome.notices:
            call.board.on_notice(call.event, notice)
        return outcome.reply


class NamedFault(Limited):
    def __init__(self, name: str, times: int | None) -> None:
        self._stall = Hold(asks_for_effect, after_provider=True)
        faults: dict[str, Fault] = {
            "lose-ack": LoseReplies(asks_for_effect),
            "drop-request": Drop(asks_for_effect),
            "stall": self._stall,
            "applied-then-500": _ServerError(),
        }
        super().__init__(faults[name], times)

    def lift(self) -> None:
        """Close the connections that are stalled."""
        self._stall.release(answer=False)
