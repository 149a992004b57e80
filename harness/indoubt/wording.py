"""Pieces of sentences, and a service's text made safe to show."""

import re

_LONGEST_QUOTE = 160
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def times(count: int) -> str:
    return "twice" if count == 2 else f"{count} times"


def printable(text: str) -> str:
    """A service's text must not be able to move the cursor, or break an XML file."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def quoted(text: str, longest: int = _LONGEST_QUOTE) -> str:
    text = printable(" ".join(text.split()))
    return text if len(text) <= longest else text[: longest - 3] + "..."
