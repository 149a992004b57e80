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
    requests += 2 * (keys + 1) * attempts + 1 + keys * (1 + repeats.HANG_UP_RETRIES) + 2 + 2 + 4 + 3 + 2
    requests += tries * overlap.AT_ONCE + 2 * len(overlap.STAGGERS)
    requests += 4 * search + 4 + key_length.ROUNDS * SENTINEL_ATTEMPTS
    effects += 2 * keys + 10 + tries + len(overlap.STAGGERS) + key_length.POINTS + 3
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

    measured = {name: found for reading in readings for name, found in reading().items()}
    measured = _in_the_light_of_each_other(measured, _age_survived(session, lingering))
    if (truncated := measured.get("truncates_keys")) and truncated.value:
        session.progress("finding how much of a key counts")
        measured["truncates_keys"] = await lengths.find_cut(truncated)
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


def _age_survived(session: Session, action: Action) -> float:
    if not action.exchanges or repeats.executed_again(session, action) is not False:
        return 0.0
    first, last = action.exchanges
    kept = last.accepted or last.status == session.repeat_status
    return math.floor((last.sent - first.answered) * 1000) / 1000 if kept else 0.0


def _in_the_light_of_each_other(measured: Measured, age_survived: float) -> Measured:
    def value(name: str) -> object:
        return measured[name].value if name in measured else None

    repeat = measured["deduplicates"]
    measured["deduplicates"] = replace(repeat, details={**repeat.details, "age": age_survived})
    if repeat.value is False:
        return measured | {
            name: Measurement(None, "keys are not kept") for name in _ABOUT_A_KEPT_KEY if name in measured
        }
    if value("hang_up_safe") is False and value("concurrent_safe"):
        # With no race to blame, this is the very retry that a key is for.
        measured["deduplicates"] = measured["hang_up_safe"]
    for name in ("client_errors", "server_errors"):
        if value(name) == "forgotten" and value("changed_payload") not in ("rejected", "replayed"):
            measured[name] = Measurement(None, "a changed payload would run whether or not the error was stored")
    return measured
