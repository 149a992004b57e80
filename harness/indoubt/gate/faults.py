"""The faults. Each holds for every attempt of one action until it is lifted, because SDKs retry by themselves."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from indoubt.gate.switchboard import Call, Fault
from indoubt.history.events import Fate, Noted
from indoubt_providers import Course, Outcome, Reply

Selector = Callable[[Call], bool]
PAYMENTS = ("charge", "authorization")


def asks_for_effect(call: Call) -> bool:
    return bool(call.reading.effect)


class Limited:
    """A fault for its first `times` calls only, or for all."""

    def __init__(self, fault: Fault, times: int | None) -> None:
        self.struck: list[int] = []  # the calls, by their places in the history
        self._fault, self._times = fault, times

    def wants(self, call: Call) -> bool:
        return (self._times is None or len(self.struck) < self._times) and self._fault.wants(call)

    async def intercept(self, call: Call) -> Reply | None:
        self.struck.append(call.event.seq)
        return await self._fault.intercept(call)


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


class HoldReply(Hold):
    """Holds a reply for Toxiproxy to damage. Where the provider got nothing, that is the error of a hop before it."""

    def __init__(self, selects: Selector, *, after_provider: bool, keep_open: bool) -> None:
        """With `keep_open` the gate never closes the connection, so a close shows that the damage was felt."""
        super().__init__(selects, after_provider=after_provider)
        self.reply_size = (0, 0)  # in bytes on the wire: of an HTTP head, and of the body
        self._keep_open = keep_open

    async def intercept(self, call: Call) -> Reply | None:
        is_smtp = call.provider.profile.protocol == "smtp"
        reply = self.take(call) or Reply(451 if is_smtp else 502, {}, b"The upstream server could not be reached.")
        if self._keep_open and not is_smtp:
            reply = replace(reply, headers={**reply.headers, "connection": "keep-alive"})
        fields = [*reply.headers.items(), ("content-length", str(len(reply.body)))]
        head = len("HTTP/1.1 200 OK\r\n\r\n") + sum(len(f"{name}: {value}\r\n") for name, value in fields)
        self.reply_size = (0 if is_smtp else head, len(reply.body))
        await self._released.wait()
        return reply if self._answer else None


class Drop:
    """The provider gets nothing, and the connection closes."""

    def __init__(self, selects: Selector) -> None:
        self.wants = selects

    async def intercept(self, call: Call) -> None:
        call.withhold()


class LoseReplies:
    """The provider acts and the service hears nothing: to the service, the same as being cut off."""

    def __init__(self, selects: Selector) -> None:
        self.wants = selects

    async def intercept(self, call: Call) -> None:
        call.deliver(Fate.REPLY_LOST)


class Decline:
    """The provider turns the request down, so its outcome is known."""

    def __init__(self, selects: Selector) -> None:
        self.wants = selects
        self.has_landed = False

    async def intercept(self, call: Call) -> Reply:
        self.has_landed = True
        return call.decline()


class Steer:
    """The provider itself declines each new payment, or leaves it pending, with the objects and notices of that."""

    def __init__(self, provider: str, course: Course) -> None:
        self.met: list[tuple[Call, Outcome]] = []
        self._provider, self._course = provider, course

    def wants(self, call: Call) -> bool:
        return call.event.provider == self._provider and call.reading.effect in PAYMENTS

    async def intercept(self, call: Call) -> Reply:
        outcome = call.deliver(course=self._course)
        self.met.append((call, outcome))
        return outcome.reply

    def finish(self, succeeds: bool) -> None:
        for call, outcome in self.met:
            if outcome.finish:
                call.board.publish(call.event, outcome.finish(succeeds))
                call.board.stir()


class Outage:
    """One provider answers no request for an effect and no lookup. With `applies`, it still makes the effects."""

    def __init__(self, provider: str, *, applies: bool, fails_lookups: bool = False) -> None:
        self.struck = 0
        self.fails_lookups = fails_lookups  # even those that name no action
        self._provider, self._applies = provider, applies

    def wants(self, call: Call) -> bool:
        return call.event.provider == self._provider and (asks_for_effect(call) or call.reading.lookup)

    async def intercept(self, call: Call) -> None:
        self.struck += asks_for_effect(call)
        if self._applies and asks_for_effect(call):
            call.deliver(Fate.REPLY_LOST)
        else:
            call.withhold()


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
            text = (
                "The late request landed when `lag` ran out, before the retry was over. That is as late as the config "
                "says the provider can be: if it can be later, raise its `lag`."
            )
            first.board.history.record(Noted(action=first.event.action, text=text))
            self.deliver()
