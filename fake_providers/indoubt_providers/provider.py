"""A request's way through a fake: decode, authenticate, claim the key, execute, record."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import EllipsisType
from typing import Any
from urllib.parse import unquote

from .clock import Clock
from .decoding import Malformed, decode_form, flatten
from .dialect import Call, Route
from .errors import Refusal
from .keys import Claim, KeyStore
from .ledger import Attempt, Ledger
from .profile import Profile
from .wire import Callback, Course, Notice, Outcome, Reading, Reply, Request

_log = logging.getLogger(__name__)


class InFlight:
    """A request that holds its key and has not acted yet."""

    def __init__(self, complete: Callable[[bool], Outcome]) -> None:
        self._complete = complete
        self._outcome: Outcome | None = None

    def finish(self, *, server_error: bool = False) -> Outcome:
        """Act and answer, once; a second call returns the same outcome.

        With `server_error`, a request that executes has its effects and is answered with a 500 all the same.
        """
        if self._outcome is None:
            self._outcome = self._complete(server_error)
        return self._outcome


@dataclass(slots=True)
class _Arrival:
    call: Call
    route: Route[Any] | None
    values: dict[str, str]
    defect: Refusal | None = None  # why it could not be decoded

    @property
    def route_name(self) -> str:
        return self.route.name if self.route else f"{self.call.request.method} {self.call.path}"


class Provider:
    """One fake provider. It does no I/O and takes no locks: call it from one thread at a time."""

    def __init__(
        self,
        profile: Profile,
        *,
        window: float | EllipsisType | None = ...,
        lag: float = 1.0,
        clock: Clock | None = None,
        webhooks: bool = False,
    ) -> None:
        """`window` defaults to the profile's, and None turns keys off. `lag` is how far search trails."""
        self.profile = profile
        self.window = profile.window if isinstance(window, EllipsisType) else window
        self.lag = lag
        self.webhooks = webhooks
        self.clock = clock or Clock()
        self.ledger = Ledger()
        self._dialect = profile.dialect()
        rules = profile.keys
        if rules and self.window != profile.window:
            rules = replace(rules, route_windows={})
        self._keys = KeyStore(rules, self.window) if rules and self.window is not None else None

    def read(self, request: Request) -> Reading:
        """Say what a request asks for. Changes nothing."""
        arrival = self._decode(request)
        effect = self._effect(arrival)
        lookup = request.method in ("GET", "HEAD") or bool(arrival.route and arrival.route.lookup)
        recipients = ((arrival.route and arrival.route.recipients) or self._dialect.recipients)(arrival.call)
        return Reading(arrival.route_name, effect, lookup, arrival.call.key, arrival.values, recipients)

    def handle(self, request: Request, *, sent_at: float | None = None, server_error: bool = False) -> Outcome:
        return self.begin(request, sent_at=sent_at).finish(server_error=server_error)

    def steer(self, request: Request, course: Course) -> Outcome:
        """As `handle`, but a new payment is declined or left pending."""
        return self._begin(request, None, course).finish()

    def begin(self, request: Request, *, sent_at: float | None = None) -> InFlight:
        """Take a request's key, so that a duplicate finds it in flight until `finish`.

        `sent_at` is when a late request was sent, by this provider's clock: search lags from then.
        """
        return self._begin(request, sent_at, None)

    def _begin(self, request: Request, sent_at: float | None, course: Course | None) -> InFlight:
        arrival = self._decode(request)
        arrival.call.course = course
        try:
            self._authenticate(request)
            if arrival.route is None:
                message = f"indoubt's fake {self.profile.name} does not cover {arrival.route_name}."
                unfaked = self._dialect.refuse(Refusal(self.profile.errors.unfaked, message))
                return self._answered(arrival, Outcome(unfaked, unfaked=True))
            if arrival.defect:
                raise arrival.defect
            admission = self._admit(arrival)
        except Refusal as refusal:
            return self._answered(arrival, Outcome(self._dialect.refuse(refusal)))
        if isinstance(admission, Reply):
            reply = self._dialect.replay(arrival.route, arrival.call, admission)
            return self._answered(arrival, Outcome(reply, replayed=True))
        route, claim = arrival.route, admission
        return InFlight(lambda fail: self._record(arrival, self._execute(route, arrival.call, claim, sent_at, fail)))

    def decline(self, request: Request) -> Reply:
        """Turn a request down for good, whatever it holds. Its key stays free."""
        errors = self.profile.errors
        refusal = Refusal(errors.declined or errors.malformed, "The request was declined.")
        return self._record(self._decode(request), Outcome(self._dialect.refuse(refusal))).reply

    def forget_keys(self) -> None:
        """As when their window has run out, with no move of the clock."""
        if self._keys:
            self._keys.forget_all()

    def server_error(self) -> Reply:
        return self._internal_error("Something went wrong on our side.")

    def busy(self, reading: Reading) -> Reply | None:
        """What a repeat gets while its first request is in flight. None where it would not be turned away."""
        rules = self.profile.keys
        if not (self._keys and rules and reading.key and rules.in_flight == "rejected"):
            return None
        honoured = rules.honoured_on(reading.route, reading.route.split()[0])
        return self._dialect.refuse(rules.in_flight_refusal(reading.key)) if honoured else None

    def sign(self, notice: Notice, url: str) -> Callback:
        """Signed afresh and by real time, which is the receiver's: verifiers refuse an old or a future stamp."""
        return self._dialect.sign(notice, url, self.profile.webhook_secret, time.time())

    def _decode(self, request: Request) -> _Arrival:
        path, _, query = request.target.encode(errors="replace").partition(b"?")
        segments = [unquote(segment) for segment in path.strip(b"/").split(b"/")]
        route, path_values = self._dialect.match(request.method, segments) or (None, {})
        key = self.profile.keys.key_of(request) if self.profile.keys else None
        call = Call(request, "/" + "/".join(segments), path_values, {}, key, self.clock.now())
        # With no route to say which segments are ids, any of them may be.
        in_path = path_values.items() if route else enumerate(segments)
        arrival = _Arrival(call, route, {f"path[{name}]": value for name, value in in_path})

        limit = self.profile.max_body_bytes
        if max(len(request.body), len(request.target)) > limit:
            arrival.defect = Refusal(self.profile.errors.oversized, f"A request has at most {limit} bytes.")
            return arrival
        try:
            in_query = decode_form(query)
            in_body = self._dialect.decode_body(request) if request.body.strip() else {}
            arrival.values |= flatten(in_query) | flatten(in_body)
            call.params = in_query | in_body if isinstance(in_body, dict) else in_body
            if self.profile.keys and self.profile.keys.body_field:
                call.key = self.profile.keys.key_of(request, in_body)
        except Malformed as error:
            arrival.defect = Refusal(self.profile.errors.malformed, str(error))
        return arrival

    def _effect(self, arrival: _Arrival) -> str | None:
        effect = arrival.route.effect if arrival.route else None
        return effect(self._dialect.state, arrival.call) if callable(effect) else effect

    def _admit(self, arrival: _Arrival) -> Claim | Reply | None:
        if self._keys is None:
            return None
        needs_key = arrival.call.key is None and self._effect(arrival) is not None
        return self._keys.admit(arrival.call, arrival.route_name, needs_key=needs_key)

    def _authenticate(self, request: Request) -> None:
        credential = self._dialect.credential(request)
        if not credential:
            message = f"No API key was given. Send one as '{self._dialect.credential_form}'."
            raise Refusal(self.profile.errors.no_credential, message)
        if self.profile.live_credential and self.profile.live_credential.search(credential):
            message = f"This API key looks live, so indoubt's fake refuses it. Use {self.profile.api_key}."
            raise Refusal(self.profile.errors.live_credential, message)

    def _execute(
        self, route: Route[Any], call: Call, claim: Claim | None, sent_at: float | None, server_error: bool
    ) -> Outcome:
        call.now = self.clock.now()
        call.searchable_at = (call.now if sent_at is None else sent_at) + self.lag
        call.notices = [] if self.webhooks else None
        result: Reply | None = None
        try:
            sent = result = self._dialect.execute(route, call)
        except Refusal as refusal:
            sent = self._dialect.refuse(refusal)
            result = sent if refusal.executed else None
        except Exception as bug:
            # The caller is a proxy in the middle of a run, and the key must not stay in flight for ever.
            _log.exception("The fake %s failed on %s", self.profile.name, route.name)
            sent = self._internal_error(f"A bug in indoubt's fake {self.profile.name}: {bug!r}.")
        if server_error and result is not None:
            sent = self.server_error()
        if self._keys and claim:
            self._keys.settle(claim, result=result, sent=sent)
        if self._keys and call.frees_key_on:
            self._keys.free(call, call.frees_key_on)
        empty = call.found_nothing or sent.status == 404
        finish = partial(self._finish, call, sent) if call.endings else None
        notices = tuple(call.notices or ())
        effects, issued, released = tuple(call.effects), tuple(call.issued), tuple(call.released)
        return Outcome(sent, effects, issued, released, empty=empty, notices=notices, finish=finish)

    def _finish(self, began: Call, reply: Reply, succeeds: bool) -> Outcome:
        """The key goes on replaying the pending reply. Search shows the end at once."""
        endings, began.endings, now = began.endings, [], self.clock.now()
        call = replace(began, now=now, searchable_at=now, effects=[], notices=[] if self.webhooks else None)
        for end in endings:
            end(call, succeeds)
        self.ledger.effects.extend(call.effects)
        return Outcome(reply, tuple(call.effects), notices=tuple(call.notices or ()))

    def _internal_error(self, message: str) -> Reply:
        return self._dialect.refuse(Refusal(self.profile.errors.internal, message))

    def _answered(self, arrival: _Arrival, outcome: Outcome) -> InFlight:
        return InFlight(lambda _: self._record(arrival, outcome))

    def _record(self, arrival: _Arrival, outcome: Outcome) -> Outcome:
        reply, key = outcome.reply, arrival.call.key
        self.ledger.effects.extend(outcome.effects)
        attempt = Attempt(arrival.route_name, key, reply.status, outcome.replayed, self.clock.now())
        self.ledger.attempts.append(attempt)
        headers = {**reply.headers, **self._dialect.fresh_headers(reply, key, replayed=outcome.replayed)}
        if outcome.replayed and self.profile.keys and self.profile.keys.replay_header:
            headers[self.profile.keys.replay_header] = "true"
        return replace(outcome, reply=Reply(reply.status, headers, reply.body))
