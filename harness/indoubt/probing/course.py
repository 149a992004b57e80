"""The order of a probe: the control, every experiment at once, one count, and whatever that count leaves open."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from indoubt.probing import key_length, overlap, reach, repeats
from indoubt.probing.bracket import WIDEST
from indoubt.probing.results import NEAR_ENOUGH, Measured, Measurement, Reading, Standing, in_words
from indoubt.probing.session import SENTINEL_ATTEMPTS, Action, Session
from indoubt.probing.target import Target
from indoubt.probing.window import Window

_SMALL_TRIALS: tuple[Callable[[Session], Awaitable[Reading]], ...] = (
    repeats.changed_payload,
    repeats.reordered,
    repeats.after_hang_up,
    reach.client_errors,
    reach.server_errors,
    reach.scope,
    reach.credentials,
)
_ABOUT_A_KEPT_KEY = ("scope", "credentials", "client_errors", "server_errors", "key_length", "truncates_keys")
_MORE_PASSES, _AGES_IN_A_PASS = 2, 8
_MOST_AGES, _MOST_RENEWALS = 48, 90


@dataclass(frozen=True)
class Cost:
    """Requests that ask for an effect. Reading the list, and sending again after a 429, come on top."""

    requests: int  # at most
    effects: int  # about, if keys work


def _expects_keys(target: Target) -> bool:
    """Where a repeat is claimed to act again, nothing else is tried unless it is claimed too."""
    return target.spec.claims.model_dump(exclude_none=True) != {"deduplicates": False}


def cost_of(target: Target) -> Cost:
    keys, attempts, tries = repeats.KEYS, repeats.ATTEMPTS, target.spec.tries
    requests, effects = 4 + 3 * keys * attempts + SENTINEL_ATTEMPTS, 4 + keys
    if not _expects_keys(target):
        return Cost(requests, 4 + 3 * keys)
    search = key_length.POINTS * key_length.ROUNDS
    requests += 2 * (keys + 1) * attempts + 1 + keys * (1 + repeats.HANG_UP_RETRIES) + 2 + 2 + 8 + 3 + 2
    requests += tries * overlap.AT_ONCE + 2 * len(overlap.STAGGERS)
    requests += 4 * search + 4 + key_length.ROUNDS * SENTINEL_ATTEMPTS
    effects += 2 * keys + 12 + tries + len(overlap.STAGGERS) + key_length.POINTS + 3
    if target.spec.claims.window:
        requests += 3 * _MOST_AGES + _MOST_RENEWALS + _MORE_PASSES * (2 * _AGES_IN_A_PASS + SENTINEL_ATTEMPTS)
        effects += _MOST_AGES
    return Cost(requests, effects)


async def measure(session: Session, window: Window | None, *, resumed: bool) -> Measured:
    session.progress("control: two keys must show two effects")
    await session.control()
    session.progress("repeating keys")
    readings = [await repeats.in_sequence(session)]
    lengths = key_length.KeyLength(session)
    lingering = session.action()

    async def experiments() -> None:
        await session.send(lingering)
        if session.sender.pauses:
            readings.extend([await trial(session) for trial in _SMALL_TRIALS])
        else:
            readings.extend(await asyncio.gather(*(trial(session) for trial in _SMALL_TRIALS)))

    async def volleys() -> None:
        readings.append(await overlap.overlapping(session))

    async def long_keys() -> None:
        readings.append(await lengths.measure())

    async def everything_else() -> None:
        if session.sender.pauses:  # overlap gains nothing against a rate limit, and volleys would delay the repeats
            for part in (experiments, long_keys, volleys):
                await part()
        else:
            await asyncio.gather(experiments(), long_keys(), volleys())
        await session.send(lingering)

    if window:
        await window.plant(window.missing_ages())
    await asyncio.gather(
        *([everything_else()] if _expects_keys(session.target) else []), *([window.try_ages()] if window else [])
    )
    session.progress("counting effects")
    await session.settle()
    if window:
        window.count()
        await (window.plant(window.missing_ages()) if resumed else _narrow(session, window))

    def read() -> Measured:
        return _in_the_light_of_each_other({name: found for one in readings for name, found in one().items()})

    cut = None
    if (truncated := read().get("truncates_keys")) and truncated.value:
        session.progress("finding how much of a key counts")
        cut = await lengths.find_cut(truncated)
    await session.count_late_effects()
    if window:
        window.count()

    measured = read()
    measured["deduplicates"] = _with_what_was_seen(measured["deduplicates"], session, lingering)
    if cut and measured["truncates_keys"].value:
        measured["truncates_keys"] = cut
    if not window and session.spec.claims.replay_renews is not None:
        measured["replay_renews"] = Measurement(None, "needs a claimed `window`")
    if session.effects:
        least, most = (round(bound, 3) for bound in session.effects.lag)
        said = (
            f"{in_words(least)} to {in_words(most)}" if least else f"listed at the first look, within {in_words(most)}"
        )
        measured["lag"] = Measurement({"at_least": least, "at_most": most}, said)
    return measured | (window.read() if window else {})


async def _narrow(session: Session, window: Window) -> None:
    """Pauses and slow replies blur the ages. With nothing else going on, a few more keys can sharpen them."""
    for _ in range(_MORE_PASSES):
        bracket, ages = window.bracket, window.missing_ages(_AGES_IN_A_PASS)
        if (
            not ages
            or not (bracket.gone or bracket.kept)
            or (not bracket.gone and ages[0] < NEAR_ENOUGH * bracket.claim)
        ):
            return
        if bracket.standing is Standing.BROKEN and 2 * session.latency > (WIDEST - 1) * ages[0]:
            return  # the provider's own replies take longer than the bracket is to be wide
        for age in ages:  # one at a time, and the youngest last, so that none waits for another
            await window.plant([age])
        await window.try_ages()
        await session.settle()
        window.count()


def _with_what_was_seen(repeat: Measurement, session: Session, lingering: Action) -> Measurement:
    """`lingering` was sent before the experiments and again after them, so it shows a window that nobody claimed."""
    if not repeat.value:
        return repeat
    said, details = repeat.said, {**repeat.details, "age": math.floor(session.longest_kept * 1000) / 1000}
    if lingering.exchanges and not session.spec.claims.window:
        first, last = lingering.exchanges
        if first.accepted and ((session.count(lingering) or 0) > 1 or (last.refused and not session.as_a_repeat(last))):
            details["gone_at"] = last.answered - first.sent
            said += f"; a key was gone after {in_words(details['gone_at'])}, so claim a `window`"
    return replace(repeat, said=said, details=details)


def _in_the_light_of_each_other(measured: Measured) -> Measured:
    def value(name: str) -> object:
        return measured[name].value if name in measured else None

    def withdrawn(name: str, why: str) -> Measurement:
        return Measurement(None, why, measured[name].evidence)

    if value("deduplicates") is False:
        why = "cannot be told while a plain repeat may act again: see `deduplicates`"
        return measured | {name: withdrawn(name, why) for name in _ABOUT_A_KEPT_KEY if value(name) is not None}
    if value("hang_up_safe") is False and value("concurrent_safe"):
        # With no race to blame, this is the very retry that a key is for.
        measured["deduplicates"] = measured["hang_up_safe"]
    answers = repeats.answers_to_a_change(measured)
    if answers and "executed" not in answers:
        return measured
    # These experiments send another payload under a used key, and take its success to mean that the key was free.
    runs = "a changed payload can be executed" if answers else "what a changed payload gets is not known"
    for name in ("client_errors", "server_errors"):
        if value(name) == "forgotten":
            measured[name] = withdrawn(name, f"{runs}, so a success after the error does not show a free key")
    if value("scope") == "path" and not measured["scope"].details["same_payload"]:
        measured["scope"] = withdrawn("scope", f"{runs}, so only an `other` with the body of `create` can tell")
    return measured
