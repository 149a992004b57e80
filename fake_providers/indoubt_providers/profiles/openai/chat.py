"""Chat completions."""

from ...dialect import Call, Json
from ...shapes import dig
from .model import Model, Said, text_of
from .replies import new_id, required, stream

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def complete(model: Model, call: Call) -> Json:
    required(call, "model", str)
    required(call, "messages", list)
    answer = model.answer(
        [Said(str(dig(one, "role")), text_of(dig(one, "content"))) for one in call.params["messages"]]
    )
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in answer.calls
    ]
    message: Json = {"role": "assistant", "content": answer.text, "refusal": None}
    finish = {"index": 0, "finish_reason": "tool_calls" if calls else "stop", "logprobs": None}
    head = {"id": new_id("chatcmpl-"), "created": int(call.now), "model": call.params["model"]}
    if not call.params.get("stream"):
        choice = finish | {"message": message | ({"tool_calls": calls} if calls else {})}
        return head | {"object": "chat.completion", "choices": [choice], "usage": _USAGE}

    deltas = [message, *({"tool_calls": [{"index": index, **one}]} for index, one in enumerate(calls))]
    choices = [*({"index": 0, "delta": delta, "finish_reason": None} for delta in deltas), finish | {"delta": {}}]
    chunks: list[Json] = [{"choices": [choice]} for choice in choices]
    if dig(call.params, "stream_options", "include_usage"):
        chunks.append({"choices": [], "usage": _USAGE})
    return stream(head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks)
