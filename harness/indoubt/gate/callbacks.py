"""A provider's webhooks. Left alone they arrive soon after the reply, in order, and again until they get a 2xx."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from indoubt.gate.faults import Hold
from indoubt.gate.switchboard import Switchboard
from indoubt.history.events import Called, CalledBack
from indoubt_providers import Notice

_DELAYS = (0.05, 0.1, 0.3, 0.9)  # before each try; the first lets the service store the reply

Send = Callable[[str, Notice], Awaitable[int | None]]  # by provider; gives the service's status


@dataclass
class Letter:
    call: Called
    notice: Notice
    due: float
    tries: int = 0
    taken: bool = False  # at its last delivery

    @property
    def is_pending(self) -> bool:
        return not self.taken and self.tries < len(_DELAYS)


class Courier:
    def __init__(self, board: Switchboard, send: Send) -> None:
        self.letters: defaultdict[int | None, list[Letter]] = defaultdict(list)  # by action
        self.withheld: set[int] = set()  # the actions whose scenario delivers them, or never does
        self.withheld_from: dict[int, tuple[str, ...]] = {}  # by action: the kinds of effect whose request begins that
        self.under_way: Counter[int | None] = Counter()
        self._board = board
        self._send = send
        self._rounds: dict[int | None, asyncio.Task[None]] = {}
        board.on_notice = self._post

    async def deliver(self, letter: Letter) -> CalledBack:
        provider = letter.call.provider
        self.under_way[letter.call.action] += 1
        try:
            status = await self._send(provider, letter.notice)
        finally:
            self.under_way[letter.call.action] -= 1
        letter.tries += 1
        self._board.stir()
        event = CalledBack(action=letter.call.action, provider=provider, notice=letter.notice.type, status=status)
        letter.taken = event.was_taken
        return self._board.history.record(event)

    def resume(self, action: int) -> None:
        self.withheld.discard(action)
        self.withheld_from.pop(action, None)
        self._start(action)

    def close(self) -> None:
        for task in self._rounds.values():
            task.cancel()

    def _post(self, call: Called, notice: Notice) -> None:
        self.letters[call.action].append(Letter(call, notice, time.monotonic() + _DELAYS[0]))
        if call.action is not None and call.asks_for in self.withheld_from.get(call.action, ()):
            self.withheld.add(call.action)
        self._start(call.action)

    def _start(self, action: int | None) -> None:
        if action not in self._rounds:
            self._rounds[action] = asyncio.create_task(self._keep_delivering(action))

    async def _keep_delivering(self, action: int | None) -> None:
        while action not in self.withheld and (pending := [one for one in self.letters[action] if one.is_pending]):
            letter = min(pending, key=lambda one: one.due)
            if letter.due <= time.monotonic() and not self._is_barred(action):
                await self.deliver(letter)
                letter.due = time.monotonic() + _DELAYS[min(letter.tries, len(_DELAYS) - 1)]
            else:
                await asyncio.sleep(0.02)
        del self._rounds[action]

    def _is_barred(self, action: int | None) -> bool:
        """A callback would tell the service which world it is in. One that names no action could tell of any."""
        faults = self._board.faults
        holds = faults.values() if action is None else [faults.get(action)]
        return self._board.cut_off or any(isinstance(fault, Hold) and fault.calls for fault in holds)
