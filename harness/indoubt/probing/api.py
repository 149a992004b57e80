"""`indoubt.probe`."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from indoubt.config.durations import parse_duration
from indoubt.errors import ConfigError, Inconclusive
from indoubt.probing.course import cost_of, measure
from indoubt.probing.profile_file import profile_text
from indoubt.probing.results import Measured, ProbeResult
from indoubt.probing.sender import Progress
from indoubt.probing.session import Session
from indoubt.probing.state import State, held_state
from indoubt.probing.target import Target, load_target
from indoubt.probing.window import Window, horizon_of


def probe(
    config: str | os.PathLike[str],
    *,
    resume: str | os.PathLike[str] | None = None,
    wait: str | None = None,
    yes: bool | Callable[[str], bool] = False,
    environ: Mapping[str, str] | None = None,
    progress: Progress = lambda _: None,
) -> ProbeResult:
    """Measure a provider against the claims in a config.

    A host that is not loopback needs `yes`: True, or a function that is told what will be sent and agrees to it.
    Raises ConfigError, before anything is sent, for a bad config, a live host or credential, or no consent.
    """
    target = load_target(Path(config), os.environ if environ is None else environ)
    try:
        stay = None if wait is None else parse_duration(wait)
    except ValueError as error:
        raise ConfigError(f"--wait: {error}") from None
    if not target.spec.claims.window and (resume or wait):
        raise ConfigError(f"{config}: probe.claims.window: --resume and --wait measure a window, and none is claimed")
    if target.remote_hosts:
        notice = _notice(target)
        if yes is False:
            raise ConfigError(f"{notice}\nNothing was sent. Give --yes (from Python, yes=True) to go ahead.")
        if yes is True:
            progress(notice)
        elif not yes(notice):
            raise ConfigError("Nothing was sent.")
    file = Path(resume) if resume else None
    with held_state(file, target) as state:
        return asyncio.run(_probe(target, state, file, stay, progress))


def _notice(target: Target) -> str:
    cost = cost_of(target)
    return (
        f"This will send {', '.join(target.remote_hosts)} at most {cost.requests} requests that ask for an effect, "
        f"and read its list, at {target.rate:g} requests a second. Expect about {cost.effects} effects, "
        "and up to one for each request if keys do not work. They are not undone."
    )


async def _probe(target: Target, state: State, file: Path | None, wait: float | None, tell: Progress) -> ProbeResult:
    began, claims, mask = time.monotonic(), target.spec.claims, target.secrets.mask
    session = Session(target, tell)
    window = None
    if claims.window:
        window = Window(session, claims.window, state, file, horizon_of(claims.window, wait, resumed=bool(file)))
    measured: Measured = {}
    stop = None
    try:
        measured = await measure(session, window, resumed=bool(file))
    except Inconclusive as error:
        stop = error
    finally:
        # Experiments that ran beside the one that stopped must send nothing more.
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await session.sender.close()
    return ProbeResult(
        url=mask(target.url),
        claimed=claims.model_dump(exclude_none=True),
        measurements=measured,
        effects_counted=bool(session.effects),
        requests=session.sender.requests,
        seconds=time.monotonic() - began,
        watched=session.watched if session.effects and not stop else None,
        stopped=mask(stop.reason) if stop else "",
        stopped_detail=stop.detail if stop else "",
        next_due=window.next_due if window else None,
        profile=None if stop else profile_text(session, measured),
    )
