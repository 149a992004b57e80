"""A schedule as a small JSON file."""

import json
import os
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from indoubt.errors import ConfigError, nearest
from indoubt.exploring.schedule import MOST_ACTIONS, PARAMETERS, Schedule, Step, word
from indoubt.vocabulary import Trouble
from indoubt.writing import write_whole

FORMAT = 1
MOST_STEPS = 50
MOST_BYTES = 65_536
_KEYS = ("format", "config", "operation", "found", "steps")


@dataclass(frozen=True)
class Saved:
    config: Path
    schedule: Schedule
    found: str = ""  # the kind of finding that it was saved for


def write(file: Path, saved: Saved) -> None:
    config = Path(os.path.relpath(saved.config.resolve(), file.resolve().parent)).as_posix()
    head = {"format": FORMAT, "config": config, "operation": saved.schedule.operation, "found": saved.found}
    steps = ",\n".join(f"    {json.dumps(_written(step))}" for step in saved.schedule.steps)
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items())
    file.parent.mkdir(parents=True, exist_ok=True)
    write_whole(file, "\n".join(["{", *lines, '  "steps": [', steps, "  ]", "}\n"]))


def _written(step: Step) -> dict[str, object]:
    arguments = zip(PARAMETERS[step.do], map(word, step.arguments), strict=True)
    return {"do": step.do, **dict(arguments), **({"action": step.action} if step.action > 1 else {})}


def read(file: Path) -> Saved:
    try:
        with file.open("rb") as stream:
            return _saved(_document(stream.read(MOST_BYTES + 1)), file.parent)
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None


def _document(content: bytes) -> dict[str, Any]:
    if len(content) > MOST_BYTES:
        raise ConfigError(f"larger than the limit of {MOST_BYTES:,} bytes, so not a file that `indoubt explore` saved")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not the JSON that `indoubt explore` saves: {error}") from None
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise ConfigError("not a file that `indoubt explore` saved: it has no `format` number")
    if document["format"] != FORMAT:
        raise ConfigError(f"format: it is {document['format']}, and this indoubt reads {FORMAT}")
    if "results" in document:
        raise ConfigError("this is a saved run, not a schedule; `indoubt report` reads it")
    return document


def _saved(document: dict[str, Any], folder: Path) -> Saved:
    _require_known(document, _KEYS, "")
    document = {"config": "indoubt.toml", "found": ""} | document
    for key in ("config", "operation", "found"):
        if not isinstance(document.get(key), str) or not document[key].isprintable():
            raise ConfigError(f"{key}: it must be a string on one line")
    written = document.get("steps")
    if not isinstance(written, list):
        raise ConfigError("steps: it must be a list of steps")
    if len(written) > MOST_STEPS:
        raise ConfigError(f"steps: there are {len(written)}, and the limit is {MOST_STEPS}")
    steps = tuple(_step(entry, f"step {number}: ") for number, entry in enumerate(written, 1))
    for action in sorted({1, *(step.action for step in steps)}):
        if not any(step.sends and step.action == action for step in steps):
            raise ConfigError(f"steps: none of them submits action {action}; begin with `send` or a fault")
    return Saved(folder / document["config"], Schedule(document["operation"], steps), document["found"])


def _step(entry: object, where: str) -> Step:
    if not isinstance(entry, dict) or not isinstance(do := entry.get("do"), str):
        raise ConfigError(f'{where}it must be an object such as {{"do": "send"}}')
    if do not in PARAMETERS:
        raise ConfigError(f"{where}no step is called `{do[:80]}`; {nearest(do, PARAMETERS)}")
    _require_known(entry, ("do", "action", *PARAMETERS[do]), where)
    action = entry.get("action", 1)
    if type(action) is not int or not 1 <= action <= MOST_ACTIONS:
        raise ConfigError(f"{where}action: it must be a number from 1 to {MOST_ACTIONS}")
    arguments = tuple(_choice(entry.get(name), kind, f"{where}{name}: ") for name, kind in PARAMETERS[do].items())
    if arguments and isinstance(trouble := arguments[0], Trouble) and arguments[1] not in trouble.worlds:
        raise ConfigError(f"{where}world: `{word(trouble)}` is possible only where the provider applied the request")
    return Step(do, arguments, action)


def _choice(written: object, kind: type[Enum], where: str) -> Enum:
    choices = {word(one): one for one in kind}
    if not isinstance(written, str) or written not in choices:
        problem = "it is missing" if written is None else f"`{str(written)[:80]}` is no choice"
        raise ConfigError(f"{where}{problem}; {nearest(str(written or ''), choices)}")
    return choices[written]


def _require_known(table: dict[str, Any], keys: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in keys:
            raise ConfigError(f"{where}unknown key `{key[:80]}`; {nearest(key, keys)}")
