"""A fault that a scenario's own function makes, and the ways in which it can fail to be one."""

import asyncio
from collections.abc import Awaitable, Callable

from indoubt.errors import Inconclusive
from indoubt.gate.faults import Selector
from indoubt.gate.switchboard import Call
from indoubt.history.events import Fate
from indoubt_providers import Reply

Script = Callable[[Call], Awaitable[Reply | None]]


class Scripted:
    def __init__(self, selects: Selector, script: Script) -> None:
        self.wants = selects
        self.has_landed = False
        self._script = script
        self._has_interfered = False
        self._error: Exception | None = None

    async def intercept(self, call: Call) -> Reply | None:
        self.has_landed = True
        request, reply = call.request, None
        # It runs only if the script waits, and a delay is a fault too.
        waiting = asyncio.get_running_loop().call_soon(setattr, self, "_has_interfered", True)
        try:
            reply = _checked(await self._script(call))
        except Exception as error:
            self._error = error
        finally:
            waiting.cancel()
            is_true = reply is not None and reply == call.true_reply
            self._has_interfered |= not is_true or len(call.routes) > 1 or call.request != request
            if not is_true:
                _record_what_was_sent(call, reply)
        return reply

    def require_sound(self) -> None:
        """The gate would take a script's error for a closed connection, and that is not the fault that was meant."""
        if self._error:
            raise self._error
        if not self._has_interfered:
            raise Inconclusive(
                "The fault did not land: its function gave each call the true reply at once. "
                "It gets only the calls for one effect, which `at=` chooses."
            )


def _checked(reply: object) -> Reply | None:
    if reply is None or (isinstance(reply, Reply) and isinstance(reply.body, bytes)):
        return reply
    raise TypeError(f"a fault returns None, or a Reply whose body is bytes, and not {type(reply).__name__}")


def _record_what_was_sent(call: Call, reply: Reply | None) -> None:
    instead = f"a {reply.status}" if reply else ""
    if not call.routes:
        call.withhold(instead=instead)
    elif (route := call.routes[-1]).fate is Fate.ANSWERED:
        route.fate, route.instead = Fate.REPLY_LOST, route.instead or instead
