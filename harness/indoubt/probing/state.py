"""The keys that wait to be tried and the ages that have been, kept between runs."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from indoubt.config.placeholders import fill_json
from indoubt.errors import ConfigError
from indoubt.probing.target import Target
from indoubt.probing.values import OF_AN_ACTION

Fate = Literal["kept", "executed", "rejected"]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Planted(_Record):
    age: float  # at which to try it
    values: dict[str, str | int]  # only what the probe made up
    sent: float
    answered: float
    made: str | None  # a digest of the id in its reply


class Tried(_Record):
    """The provider's own reckoning of the age lies between `least` and `most`."""

    least: float
    age: float  # from one request's sending to the other's
    most: float
    fate: Fate
    status: int


class State(_Record):
    format: Literal[1] = 1
    subject: str
    account: str
    planted: list[Planted] = []
    tried: list[Tried] = []

    def save(self, file: Path) -> None:
        draft = file.with_name(f"{file.name}.tmp")
        with draft.open("w", encoding="utf-8") as stream:
            stream.write(self.model_dump_json(indent=1))
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)


def fresh_state(target: Target) -> State:
    """A key that came back with another payload or from another account would look as if it had expired."""
    spec = target.spec
    values = target.values | dict.fromkeys(OF_AN_ACTION, "")
    request = [str(target.url_of(spec.create)), fill_json([spec.create.json_body, spec.create.form], values)]
    subject = hashlib.sha256(repr([request, bool(spec.effects)]).encode()).hexdigest()[:16]
    headers = sorted(fill_json(spec.headers | spec.create.headers, values).items())
    # 16 bits tell that a credential changed, and are too few to recover one from.
    account = hashlib.sha256(repr(headers).encode()).hexdigest()[:4]
    return State(subject=subject, account=account)


@contextmanager
def held_state(file: Path | None, target: Target) -> Iterator[State]:
    """Two runs at a time would try a key twice, and the first try may extend its life."""
    state = fresh_state(target)
    with ExitStack() as stack:
        if file:
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context(file.with_name(f"{file.name}.lock").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                state = _saved(file, state)
            except BlockingIOError:
                raise ConfigError(f"--resume {file}: another probe is using it") from None
            except OSError as error:
                raise ConfigError(f"--resume {file}: {error.strerror}") from None
        yield state


def _saved(file: Path, fresh: State) -> State:
    if not file.exists() or not file.stat().st_size:
        return fresh
    try:
        state = State.model_validate_json(file.read_bytes())
    except ValidationError as error:
        newer = any(detail["loc"] == ("format",) for detail in error.errors())
        cause = "this version of indoubt reads only format 1" if newer else "not the state of a probe, or damaged"
        raise ConfigError(f"--resume {file}: {cause}. Name a new file to start again") from None
    if state.subject != fresh.subject:
        raise ConfigError(f"--resume {file}: its keys were planted with other steps or another `url`. Name a new file")
    if state.account != fresh.account and state.planted:
        raise ConfigError(
            f"--resume {file}: its keys were planted with other `headers` or another key. Name a new file"
        )
    return state.model_copy(update={"account": fresh.account})
