"""The paid call. OpenAI takes no idempotency key for it, so every request that arrives is billed."""

import os
import secrets
import socket
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

TIMEOUT = 120


class NotBilled(Exception):
    """The request never left, or was turned down."""


class NoAnswer(Exception):
    """The request may have been billed."""


def transcribe(filename: str, audio: bytes, prompt: str) -> bytes:
    """The reply as it came. There is one attempt: with the openai SDK, that takes `max_retries=0`."""
    boundary = secrets.token_hex(16)
    parts = {
        'name="model"': b"whisper-1",
        'name="prompt"': prompt.encode(),
        f'name="file"; filename="{filename}"': audio,
    }
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {name}\r\n\r\n".encode() + value + b"\r\n"
        for name, value in parts.items()
    )
    request = Request(
        os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/audio/transcriptions",
        body + f"--{boundary}--\r\n".encode(),
        {
            "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"],
            "Content-Type": f"multipart/form-data; boundary={boundary}",
        },
    )
    try:
        with urlopen(request, timeout=TIMEOUT) as response:
            return response.read()
    except HTTPError as error:
        raise (NotBilled if error.code < 500 and error.code != 408 else NoAnswer)(error) from error
    except URLError as error:
        never_left = isinstance(error.reason, ConnectionRefusedError | socket.gaierror)
        raise (NotBilled if never_left else NoAnswer)(error) from error
    except (OSError, HTTPException) as error:
        raise NoAnswer(error) from error
