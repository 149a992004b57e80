"""Pays for one transcription."""

import os
import sys
from pathlib import Path

from openai import OpenAI

url, key = sys.argv[1:]
retries = {"max_retries": 0} if os.environ["SETUP"] == "corrected" else {}
audio = Path(__file__).resolve().parents[3] / "examples/transcribe/silence.wav"
OpenAI(base_url=f"{url}/v1", api_key=key, **retries).audio.transcriptions.create(model="whisper-1", file=audio)
