"""The body of an HTTP step, and the header that names its format."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from indoubt.config.placeholders import fill, fill_json
from indoubt.config.steps import Step


def body_of(step: Step, values: Mapping[str, Any]) -> tuple[dict[str, str], bytes | None]:
    if step.json_body is not None:
        return {"Content-Type": "application/json"}, json.dumps(fill_json(step.json_body, values)).encode()
    if step.form is not None:
        pairs = [(fill(name, values), fill(text, values)) for name, texts in step.form.items() for text in texts]
        return {"Content-Type": "application/x-www-form-urlencoded"}, urlencode(pairs).encode()
    return {}, None
