"""Transcription. Any file is taken for audio, and a text file is its own transcript."""

import codecs

from ...decoding import flatten
from ...dialect import Call, Json
from ...mime import describe_file
from .model import Model
from .replies import new_id, plain, required, stream

TEXT_BYTES = 4096

_PLAIN_FORMATS = {
    "text": "",
    "srt": "1\n00:00:00,000 --> 00:00:01,000\n",
    "vtt": "WEBVTT\n\n00:00:00.000 --> 00:00:01.000\n",
}


def read_file(field: str, filename: str, content: bytes) -> Json:
    try:
        # Incremental, since the cut may fall inside a character.
        text = codecs.getincrementaldecoder("utf-8")().decode(content[:TEXT_BYTES])
    except UnicodeDecodeError:
        text = ""
    return describe_file(filename, content) | ({"text": text} if text and "\0" not in text else {})


def transcribe(model: Model, call: Call) -> Json:
    required(call, "file", dict)
    required(call, "model", str)
    file, format = call.params["file"], str(call.params.get("response_format"))
    name = file.get("filename")
    text = str(file.get("text") or f"Transcript of {name}.").strip()
    call.record_effect("transcription", new_id("tr_"), f'"{name}" by {call.params["model"]}', flatten(call.params))
    if str(call.params.get("stream")).lower() == "true":
        return stream(
            [{"type": "transcript.text.delta", "delta": text}, {"type": "transcript.text.done", "text": text}]
        )
    if format in _PLAIN_FORMATS:
        return plain(f"{_PLAIN_FORMATS[format]}{text}\n")
    body = {"text": text, "usage": {"type": "duration", "seconds": 1}}
    if format in ("verbose_json", "diarized_json"):
        segment = {"id": 0, "start": 0.0, "end": 1.0, "text": text, "speaker": "A"}
        return body | {"task": "transcribe", "language": "english", "duration": 1.0, "segments": [segment]}
    return body
