"""Masking. Text is masked as it enters the history, so no report can leak what it never held."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

MASK = "***"
_SHORTEST = 6  # masking "1" or "true" everywhere would hide more than it protects
_SECRET_WORD = (
    r"secret|token|passw|passphrase|credential|authorization|cookie|csrf|(?:api|private|access|signing)[-_]?key"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|_KEY$|_PASS$|_DSN$", re.IGNORECASE)
_SHAPES = re.compile(
    r"(?P<lead>\b(?:[sr]k_(?:live|test)|whsec)_|\b(?:Bearer|Basic) (?=\S{12}))[\w+/=.~-]+"
    r"|(?P<user>://[^\s:/@]{0,64}:)[^\s@/]{1,256}(?=@)"
    rf"""|(?P<name>(?i:{_SECRET_WORD})\w{{0,32}}(?:["']\s?:\s?["']|=))[^\s"'&;]+"""
)


class Secrets:
    def __init__(self) -> None:
        self._known: set[str] = set()

    def add(self, value: str) -> None:
        if len(value) >= _SHORTEST and not (value.startswith("/") and len(value) < 255 and Path(value).exists()):
            self._known |= {value, quote(value, safe="")}

    def add_named(self, values: Mapping[str, Any]) -> None:
        """Those of `values` whose names say that they are secret."""
        for name, value in values.items():
            if isinstance(value, str) and _SECRET_NAME.search(name):
                self.add(value)
                self.add(value.rpartition(" ")[2])  # the token of "Bearer token"

    def mask(self, text: str) -> str:
        for secret in sorted((secret for secret in self._known if secret in text), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return _SHAPES.sub(lambda found: (found["lead"] or found["user"] or found["name"]) + MASK, text)
