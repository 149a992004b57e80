"""Everything that sets one provider apart, and the built-in ones by name."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from .dialect import Dialect
from .errors import CommonErrors
from .keys import KeyRules

_BUILT_IN = ("resend", "stripe")  # each is a module here that has a PROFILE


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    name: str
    hosts: tuple[str, ...]  # the real ones
    window: float | None  # the documented life of a key in seconds; None where there are no keys
    api_key: str  # a test key that the fake and the provider's SDKs accept
    webhook_secret: str
    auth_headers: Mapping[str, str]  # enough to authenticate a plain request
    live_credential: re.Pattern[str] | None  # finds what looks like a real credential in any text
    keys: KeyRules | None
    errors: CommonErrors
    max_body_bytes: int
    dialect: Callable[[], Dialect[Any]]


def profile_names() -> list[str]:
    return list(_BUILT_IN)


def load_profile(name: str) -> Profile:
    if name not in _BUILT_IN:
        raise LookupError(f"There is no profile {name!r}. The profiles are: {', '.join(_BUILT_IN)}.")
    profile: Profile = import_module(f"{__package__}.{name}").PROFILE
    return profile
