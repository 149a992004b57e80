"""A model that follows a script. The conversation alone decides its turn, so any number can share one."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...errors import Refusal
from ...shapes import as_list, dig
from .replies import INVALID, new_id
from .script import NUMBER, Turn, each_text

LAST_WORD = "Done."


class Said(NamedTuple):
    role: str
    text: str


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON


class Answer(NamedTuple):
    text: str | None
    calls: list[ToolCall]


@dataclass(slots=True)
class Model:
    script: Sequence[Turn]
    responses: dict[str, list[Said]] = field(default_factory=dict)  # conversations that a later request may continue

    def answer(self, conversation: Sequence[Said]) -> Answer:
        # One turn may be several items in a row: some words, then calls.
        roles = [said.role for said in conversation]
        taken = sum(role == "assistant" != before for before, role in zip(["", *roles], roles, strict=False))
        if taken >= len(self.script):
            return Answer(LAST_WORD, [])
        turn, values = self.script[taken], _values(self.script[: taken + 1], conversation)
        calls = [
            # A new id each time, as from a real model: it is no idempotency key.
            ToolCall(new_id("call_"), call["name"], json.dumps(each_text(call.get("arguments", {}), _filler(values))))
            for call in turn.calls
        ]
        return Answer(None if turn.say is None else turn.say.format_map(values), calls)


def text_of(content: Any) -> str:
    """Content is a string or a list of parts."""
    return "\n".join(part if isinstance(part, str) else str(dig(part, "text") or "") for part in as_list(content))


def _values(turns: Iterable[Turn], conversation: Sequence[Said]) -> dict[str, str]:
    messages, results = ([said.text for said in reversed(conversation) if said.role == who] for who in ("user", "tool"))
    values = {"message": next(iter(messages), ""), "result": next(iter(results), "")}
    for pattern in (turn.match for turn in turns if turn.match):
        found = next(filter(None, map(pattern.search, messages)), None)
        if found is None:
            raise Refusal(INVALID, f"No user message matches '{pattern.pattern}' in indoubt's chat script.")
        values |= found.groupdict("")
    return values


def _filler(values: Mapping[str, str]) -> Callable[[str], Any]:
    def fill(template: str) -> Any:
        if not (number := NUMBER.fullmatch(template)):
            return template.format_map(values)
        text = values[number[1]]
        if not re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", text):
            raise Refusal(INVALID, f"{template} in indoubt's chat script got {text!r}, which is not a number.")
        return float(text) if "." in text else int(text)

    return fill
