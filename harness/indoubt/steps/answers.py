"""Which `answers` entry a reply matches."""

import re
from collections.abc import Mapping
from typing import Any

from indoubt.config.placeholders import Unfilled, as_text, fill_json
from indoubt.config.steps import Matcher
from indoubt.steps.response import Response
from indoubt.vocabulary import Answer


def classify(
    response: Response,
    answers: Mapping[str, list[Matcher]],
    values: Mapping[str, Any],
    before_submit: Response | None = None,
) -> Answer:
    if response.absence:
        return Answer.SILENT
    for name, matchers in answers.items():
        if any(_matches(matcher, response, values) for matcher in matchers):
            return Answer(name)
    if response.status is not None and response.status >= 500:
        return Answer.SILENT
    if before_submit and response.reads_like(before_submit):
        return Answer.NO_RECORD
    return Answer.UNMATCHED


def _matches(matcher: Matcher, response: Response, values: Mapping[str, Any]) -> bool:
    if matcher.status is not None and response.status not in matcher.status:
        return False
    if matcher.exit is not None and response.exit not in matcher.exit:
        return False
    if matcher.output is not None and not re.search(_fill_pattern(matcher.output, values), response.body, re.MULTILINE):
        return False
    try:
        return matcher.json_subset is None or _contains(response.json, fill_json(matcher.json_subset, values))
    except Unfilled:
        return False


def _fill_pattern(pattern: str, values: Mapping[str, Any]) -> str:
    """Only known names are filled in: any other brace belongs to the regular expression."""
    return re.sub(
        r"\{([\w.]+)\}", lambda slot: re.escape(as_text(values[slot[1]])) if slot[1] in values else slot[0], pattern
    )


def _contains(actual: Any, subset: Any) -> bool:
    if isinstance(subset, dict):
        return isinstance(actual, dict) and all(
            key in actual and _contains(actual[key], value) for key, value in subset.items()
        )
    if subset and isinstance(subset, list):  # an empty list asks for an empty list
        return isinstance(actual, list) and all(any(_contains(item, part) for item in actual) for part in subset)
    return bool(actual == subset) and isinstance(actual, bool) == isinstance(subset, bool)
