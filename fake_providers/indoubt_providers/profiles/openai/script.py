"""The script that stands in for a model, read from the user's tables and checked."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Any

from ...dialect import Json

NUMBER = re.compile(r"\{(\w+):number\}")

_BUILT_IN = ("message", "result")
_KINDS: dict[type, str] = {str: "string", list: "list", Mapping: "table"}


@dataclass(frozen=True, slots=True)
class Turn:
    match: re.Pattern[str] | None
    say: str | None
    calls: tuple[Mapping[str, Any], ...]


def each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, Mapping):
        return {name: each_text(child, change) for name, child in value.items()}
    if isinstance(value, list | tuple):
        return [each_text(child, change) for child in value]
    return change(value) if isinstance(value, str) else value


def read_script(turns: Sequence[Mapping[str, Any]]) -> tuple[Turn, ...]:
    if not isinstance(turns, list | tuple):
        raise ValueError("the script must be a list of turns")
    script, known = [], set(_BUILT_IN)
    for number, written in enumerate(turns, 1):
        try:
            script.append(_read_turn(written, known))
        except ValueError as error:
            raise ValueError(f"turn {number}: {error}") from None
    return tuple(script)


def _read_turn(written: Any, known: set[str]) -> Turn:
    """Adds the turn's own groups to `known`, for it and the turns after it."""
    turn = _table(written, "a turn", match=str, say=str, calls=list)
    if "say" not in turn and not turn.get("calls"):
        raise ValueError("a turn needs `say`, `calls` or both")
    try:
        pattern = re.compile(turn["match"]) if "match" in turn else None
    except re.error as error:
        raise ValueError(f"`match` is not a regular expression: {error}") from None
    known.update(pattern.groupindex if pattern else ())
    _check_template(turn.get("say", ""), known)
    calls = tuple(_table(call, "a call", name=str, arguments=Mapping) for call in turn.get("calls", ()))
    for call in calls:
        if not call.get("name"):
            raise ValueError("a call needs the tool's `name`")
        checked = each_text(call.get("arguments"), lambda text: _check_template(_bare_number(text), known))
        try:
            json.dumps(checked, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"`arguments` must be what JSON can hold: {error}") from None
    return Turn(pattern, turn.get("say"), calls)


def _table(written: Any, what: str, **kinds: type) -> Json:
    if not isinstance(written, Mapping):
        raise ValueError(f"{what} must be a table")
    for name, value in written.items():
        if name not in kinds:
            raise ValueError(f"{what} has no key `{name}`; it takes {', '.join(kinds)}")
        if not isinstance(value, kinds[name]):
            raise ValueError(f"`{name}` must be a {_KINDS[kinds[name]]}")
    return dict(written)


def _bare_number(template: str) -> str:
    return f"{{{number[1]}}}" if (number := NUMBER.fullmatch(template)) else template


def _check_template(template: str, known: set[str]) -> None:
    try:
        fields = [parts[1:] for parts in Formatter().parse(template) if parts[1] is not None]
    except ValueError:
        raise ValueError(f"{template!r} has an unbalanced brace; write {{{{ or }}}} for a brace itself") from None
    for name, spec, conversion in fields:
        if name not in known:
            raise ValueError(f"{{{name}}} is not a named group of a `match` so far; known: {', '.join(sorted(known))}")
        if spec or conversion:
            raise ValueError(f"{template!r}: the only format is {{{name}:number}}, as a whole argument")
