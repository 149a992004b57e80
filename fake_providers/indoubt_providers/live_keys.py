"""Telling a real key from a stand-in where a provider has no test keys, so that only shape can tell."""

import re

_TELLTALE = r"(?i:test|fake|dummy|example|sample|placeholder|xxxx|123456|abcdef|deadbeef)|(?P<run>\w)(?P=run){5}"


def live_key(shape: str) -> re.Pattern[str]:
    """Finds a whole word of this shape (a verbose pattern) that nobody would have typed as a dummy."""
    return re.compile(rf"(?<![\w-]) (?![\w.-]{{0,48}}?(?:{_TELLTALE})) (?:{shape}) (?!\w)", re.VERBOSE)
