"""The faults. Each holds for every attempt of one action until it is lifted, because SDKs retry by themselves."""

import asyncio
from collections.abc import Callable

from indoubt.gate.switchboard import Call
from indoubt.history.events import Fate, Noted
from indoubt_providers import Reply

Selector = Callable[[Call], bool]


class Hold:
    """Keeps the connection open with no reply, before the provider has seen the call or after."""

    def __init__(self, selects: Selector, *, after_provider: bool) -> None:
        self.wants = selects
        self.calls: list[Call] = []
        self._after_provider = after_provider
        self._released = asyncio.Event()
        self._answer = False

    @property
    def open_calls(self) -> list[Call]:
        """A hold outlasts a client that has given up, and a kill then would prove nothing."""
        return [call for call in self.calls if call.connected()]

    def release(self, *, answer: bool) -> None:
        """Let the held calls finish, or close their connections."""
        if not self._released.is_set():
            self._answer = answer
            self._released.set()

    async def intercept(self, call: Call) -> Reply | None:
        reply = self.take(call)
        await self._released.wait()
        return (reply or call.deliver().reply) if self._answer else None

    def take(self, call: Call) -> Reply | None:
        reply = None
        if self._after_provider:
            reply = call.deliver(Fate.HELD_AFTER).reply
        else:
            call.withhold(Fate.HELD_BEFORE)
        self.calls.append(call)
        return reply


class LoseReplies:
    """The provider acts and the service hears nothing: to the service, the same as being cut off."""

    def __init__(self, selects: Selector) -> None:
        self.wants = selects

    async def intercept(self, call: Call) -> None:
        call.deliver(Fate.REPLY_LOST)


class LetThrough:
    """Spares one action from the cut-off."""

    def wants(self, call: Call) -> bool:
        return True

    async def intercept(self, call: Call) -> Reply:
        return call.deliver().reply


class DeliverLate:
    """Drops every attempt, but keeps the first and gives it to the provider later, within `lag` seconds."""

    def __init__(self, selects: Selector, lag: float) -> None:
        self.dropping = True
        self.first: Call | None = None
        self.delivered = False
        self._selects = selects
        self._lag = lag

    def wants(self, call: Call) -> bool:
        return bool(self.first) if call.reading.lookup else self.dropping and self._selects(call)

    async def intercept(self, call: Call) -> Reply | None:
        if call.reading.lookup:
            outcome = call.deliver()
            if outcome.empty:
                self.deliver()
            return outcome.reply
        call.withhold()
        if not self.first:
            self.first = call
            asyncio.get_running_loop().call_later(self._lag, self._run_out, call)
        return None

    def deliver(self) -> None:
        if self.first and not self.delivered:
            self.delivered = True
            self.first.deliver(Fate.DELIVERED_LATE)

    def _run_out(self, first: Call) -> None:
        if not self.delivered:
            text = "`lag` ran out before the retry was over, so the dropped request was delivered then."
            first.board.history.record(Noted(action=first.event.action, text=text))
            self.deliver()
