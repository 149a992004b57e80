"""Idempotency, written once. A key is new, then in flight, then stored, then expired."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .dialect import Call
from .errors import ErrorKind, Refusal
from .wire import Reply, Request


@dataclass(frozen=True, slots=True, kw_only=True)
class KeyRules:
    """How one provider treats keys. The window is the profile's, since each run may set its own."""

    header: str = "idempotency-key"
    body_field: str | None = None  # the key is this dotted field of the decoded body, and no header
    quoted: bool = False  # the header may hold the key in double quotes, which are not part of it
    methods: frozenset[str] = frozenset({"POST"})
    routes: frozenset[str] | None = None  # the names of the only routes that honour a key; None for all
    # Routes with a window of their own. A run that sets another window than the profile's sets it for all.
    route_windows: Mapping[str, float] = field(default_factory=dict, hash=False)
    max_length: int
    truncate_at: int | None = None  # keys that agree this far are silently the same key
    # "account": the same key on another path is a changed payload. "path": it is another key.
    # "route": it is another key for another kind of call, and a changed payload for another object.
    scope: Literal["account", "path", "route"] = "account"
    account_header: str | None = None  # each value of it has keys of its own
    changed_payload: Literal["rejected", "replayed", "executed"] = "rejected"
    in_flight: Literal["rejected", "executed"] = "rejected"
    client_errors: Literal["stored", "forgotten"] = "forgotten"
    # After work that was answered with a 500, a retry gets that 500, runs again, or gets the true reply.
    server_errors: Literal["stored", "forgotten", "recovered"] = "recovered"
    after_window: Literal["executed", "rejected"] = "executed"  # rejected: with `invalid_key_error`
    replay_renews: bool = False  # whether a replay starts the window again
    replay_header: str | None = None  # sent as "true" on a replay
    invalid_key_error: ErrorKind
    changed_payload_error: ErrorKind
    in_flight_error: ErrorKind
    required_error: ErrorKind | None = None  # refuses an effect request that could carry a key and has none

    def key_of(self, request: Request, body: Any = None) -> str | None:
        if self.body_field:
            for name in self.body_field.split("."):
                body = body.get(name) if isinstance(body, dict) else None
            return (str(body) or None) if type(body) in (str, int) else None
        key = request.headers.get(self.header, "")
        if self.quoted and (inner := re.fullmatch(r'"(.*)"', key)):
            key = re.sub(r"\\(.)", r"\1", inner[1])
        return key or None

    def in_flight_refusal(self, key: str) -> Refusal:
        message = f"A request with the idempotency key '{key}' is still in progress. Try again later."
        return Refusal(self.in_flight_error, message)

    def honoured_on(self, route: str, method: str) -> bool:
        return method in self.methods and (self.routes is None or route in self.routes)


@dataclass(slots=True)
class Claim:
    """A request's hold on its key. It is in flight until it has a reply."""

    slot: tuple[str, ...]
    fingerprint: bytes
    since: float
    window: float
    reply: Reply | None = None


class KeyStore:
    def __init__(self, rules: KeyRules, window: float) -> None:
        self._rules = rules
        self._window = window
        self._claims: dict[tuple[str, ...], Claim] = {}

    def admit(self, call: Call, route: str, *, needs_key: bool) -> Claim | Reply | None:
        """Return a claim to execute under, a reply to replay, or None to execute unguarded."""
        rules = self._rules
        if not rules.honoured_on(route, call.request.method):
            return None
        if call.key is None:
            if needs_key and rules.required_error:
                place = f"field {rules.body_field}" if rules.body_field else f"header {rules.header}"
                raise Refusal(rules.required_error, f"This request needs an idempotency key, in the {place}.")
            return None
        if len(call.key) > rules.max_length:
            message = f"An idempotency key has at most {rules.max_length} characters, not {len(call.key)}."
            raise Refusal(rules.invalid_key_error, message)

        slot = self._slot(call, route)
        claim = Claim(slot, _fingerprint(call), call.now, rules.route_windows.get(route, self._window))
        earlier = self._claims.get(slot)
        if earlier is None:
            return self._hold(claim)
        if earlier.reply is None:
            if rules.in_flight == "executed":
                return None
            raise rules.in_flight_refusal(call.key)
        if call.now - earlier.since >= earlier.window:
            if rules.after_window == "rejected":
                raise Refusal(rules.invalid_key_error, f"The idempotency key '{call.key}' has expired.")
            return self._hold(claim)
        if earlier.fingerprint != claim.fingerprint:
            if rules.changed_payload == "executed":
                return self._hold(claim)
            if rules.changed_payload == "rejected":
                message = f"The idempotency key '{call.key}' was first used with another endpoint or parameters."
                raise Refusal(rules.changed_payload_error, message)
        if rules.replay_renews:
            earlier.since = call.now
        return earlier.reply

    def settle(self, claim: Claim, *, result: Reply | None, sent: Reply) -> None:
        """End a flight. `result` is what the endpoint answered, if it began; `sent` is what went out."""
        if sent.status >= 500 and self._rules.server_errors != "recovered":
            result = sent if self._rules.server_errors == "stored" else None
        elif result is not None and result.status >= 400 and self._rules.client_errors == "forgotten":
            result = None
        claim.reply = result
        if result is None:
            del self._claims[claim.slot]

    def free(self, call: Call, route: str) -> None:
        """Forget what the call's key has stored on another route."""
        slot = self._slot(call, route)
        if (claim := self._claims.get(slot)) and claim.reply:
            del self._claims[slot]

    def forget_all(self) -> None:
        """Requests in flight keep theirs."""
        self._claims = {slot: claim for slot, claim in self._claims.items() if claim.reply is None}

    def _slot(self, call: Call, route: str) -> tuple[str, ...]:
        account = call.request.headers.get(self._rules.account_header or "", "")
        key = (call.key or "")[: self._rules.truncate_at]
        return account, {"account": "", "path": call.path, "route": route}[self._rules.scope], key

    def _hold(self, claim: Claim) -> Claim:
        self._claims[claim.slot] = claim
        return claim


def _fingerprint(call: Call) -> bytes:
    # Of parsed values, and without headers: field order, encoding and telemetry vary between retries.
    canonical = json.dumps([call.request.method, call.path, call.params], sort_keys=True)
    return hashlib.sha256(canonical.encode()).digest()
