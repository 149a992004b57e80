"""The Responses API."""

from collections.abc import Iterator
from typing import Any

from ...dialect import Call, Json
from ...errors import ErrorKind, Refusal
from ...shapes import as_list, dig
from .model import Answer, Model, Said, text_of
from .replies import INVALID, new_id, required, stream

_FROM_THE_MODEL = ("function_call", "reasoning", "item_reference")
_USAGE = {
    "input_tokens": 1,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 1,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 2,
}


def create(model: Model, call: Call) -> Json:
    required(call, "model", str)
    required(call, "input", str, list)
    previous = call.params.get("previous_response_id")
    if previous and str(previous) not in model.responses:
        unknown = ErrorKind(400, INVALID.type, "previous_response_not_found")
        raise Refusal(unknown, f"There is no response '{previous}'.", param="previous_response_id")
    conversation = [*model.responses.get(str(previous), ()), *map(_said, as_list(call.params["input"]))]
    output, id = list(_items(model.answer(conversation))), new_id("resp_")
    model.responses[id] = [*conversation, Said("assistant", "")]
    call.issued.append(id)
    response = {
        "id": id,
        "object": "response",
        "created_at": int(call.now),
        "status": "completed",
        "model": call.params["model"],
        "previous_response_id": previous,
        "output": output,
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _USAGE,
    }
    if not call.params.get("stream"):
        return response
    events = enumerate(_events(response))
    return stream(
        ({"type": f"response.{type}", "sequence_number": n, **rest} for n, (type, rest) in events), named=True
    )


def _said(item: Any) -> Said:
    if isinstance(item, str):
        return Said("user", item)
    if dig(item, "type") == "function_call_output":
        return Said("tool", text_of(item.get("output")))
    role = "assistant" if dig(item, "type") in _FROM_THE_MODEL else str(dig(item, "role"))
    return Said(role, text_of(dig(item, "content")))


def _items(answer: Answer) -> Iterator[Json]:
    done = {"status": "completed"}
    if answer.text is not None:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        yield {"type": "message", "id": new_id("msg_"), "role": "assistant", "content": [part], **done}
    for id, name, arguments in answer.calls:
        yield {
            "type": "function_call",
            "id": new_id("fc_"),
            "call_id": id,
            "name": name,
            "arguments": arguments,
            **done,
        }


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    begun = {"status": "in_progress"}
    for type in ("created", "in_progress"):
        yield type, {"response": response | begun | {"output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        where = {"output_index": index, "item_id": item["id"]}
        blank: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | begun | blank}
        if item["type"] == "message":
            part, where = item["content"][0], where | {"content_index": 0}
            yield "content_part.added", where | {"part": part | {"text": ""}}
            yield "output_text.delta", where | {"delta": part["text"], "logprobs": []}
            yield "output_text.done", where | {"text": part["text"], "logprobs": []}
            yield "content_part.done", where | {"part": part}
        else:
            yield "function_call_arguments.delta", where | {"delta": item["arguments"]}
            yield "function_call_arguments.done", where | {"name": item["name"], "arguments": item["arguments"]}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": response}
