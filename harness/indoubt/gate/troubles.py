"""The table of bad replies. Each holds for every attempt of one action until it is lifted."""

from collections.abc import Callable
from dataclasses import replace

from indoubt.gate.faults import Selector
from indoubt.gate.switchboard import Call
from indoubt.history.events import Fate
from indoubt.vocabulary import Trouble
from indoubt_providers import Provider, Reply

_HTML = {"content-type": "text/html"}

# From the provider, and its true reply if it got the request. The others close the connection.
_REPLIES: dict[Trouble, Callable[[Provider, Reply], Reply]] = {
    Trouble.GATEWAY: lambda *_: Reply(502, _HTML, b"<html><h1>502 Bad Gateway</h1></html>"),
    Trouble.SERVER_ERROR: lambda provider, _: provider.server_error(),
    Trouble.EMPTY: lambda _, true: replace(true, body=b""),
    Trouble.HALF: lambda _, true: replace(true, body=true.body[: len(true.body) // 2]),
    Trouble.PAGE: lambda _, true: Reply(true.status, _HTML, b"<html><p>One moment, please.</p></html>"),
}
_NO_REPLY = Reply(0, {}, b"")


class Troubled:
    def __init__(self, selects: Selector, trouble: Trouble, *, applies: bool) -> None:
        self.first: Call | None = None
        self.repeats = 0  # later attempts that met it
        self._selects, self._trouble, self._applies = selects, trouble, applies

    @property
    def fails_lookups(self) -> bool:
        return self._trouble is Trouble.BLIND and bool(self.first)

    def wants(self, call: Call) -> bool:
        if call.reading.lookup:
            return self.fails_lookups
        if self.first and self._trouble is Trouble.BUSY:
            return call.reading.key == self.first.reading.key and bool(call.provider.busy(call.reading))
        return not self.fails_lookups and self._selects(call)

    async def intercept(self, call: Call) -> Reply | None:
        self.repeats += bool(self.first)
        if call.reading.lookup:
            call.withhold(instead=Trouble.SERVER_ERROR)
            return call.provider.server_error()
        if self.first and self._trouble is Trouble.BUSY:
            call.withhold(instead="a conflict: the first request is still in flight")
            return call.provider.busy(call.reading)
        self.first = self.first or call
        substitute = _REPLIES.get(self._trouble)
        instead = self._trouble if substitute else ""
        if self._applies:
            true = call.deliver(Fate.REPLY_LOST, instead=instead).reply
        else:
            true = _NO_REPLY
            call.withhold(instead=instead)
        return substitute(call.provider, true) if substitute else None
