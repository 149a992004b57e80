"""The endpoints under `/_indoubt/`. They need no key, are never faulted, and leave nothing in the ledger."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from indoubt.config.durations import parse_duration
from indoubt_providers import Provider, Reply, Request
from indoubt_providers.decoding import decode_json

PREFIX = "/_indoubt/"

_LAST_DAY = datetime(9999, 1, 1, tzinfo=UTC).timestamp()  # providers print dates, and Python has none much later


class Control:
    def __init__(self, provider: Provider, reset: Callable[[], None]) -> None:
        self.ca_pem: str | None = None
        self._provider = provider
        self._reset = reset

    def answer(self, request: Request) -> Reply:
        match request.method, request.target.partition("?")[0].removeprefix(PREFIX):
            case "GET", "ledger":
                return _json(200, asdict(self._provider.ledger))
            case "GET", "clock":
                return self._time()
            case "POST", "clock":
                return self._advance(request.body)
            case "POST", "reset":
                self._reset()
                return self._time()
            case "GET", "ca.pem" if self.ca_pem:
                return Reply(200, {"content-type": "application/x-pem-file"}, self.ca_pem.encode())
        return _json(404, {"error": f"Under {PREFIX} are GET ledger, GET clock, POST clock and POST reset."})

    def _advance(self, body: bytes) -> Reply:
        try:
            match decode_json(body):
                case {"advance": str() as text}:
                    seconds = parse_duration(text)
                case {"advance": int() | float() as seconds} if not isinstance(seconds, bool):
                    pass
                case _:
                    raise ValueError('Send {"advance": "25h"}, or a number of seconds.')
            if seconds > _LAST_DAY - self._provider.clock.now():
                raise ValueError("The clock stops at the year 9999.")
            self._provider.clock.advance(seconds)
        except ValueError as error:
            return _json(400, {"error": str(error)})
        return self._time()

    def _time(self) -> Reply:
        return _json(200, {"now": self._provider.clock.now()})


def _json(status: int, body: Mapping[str, Any]) -> Reply:
    return Reply(status, {"content-type": "application/json"}, json.dumps(body).encode())
