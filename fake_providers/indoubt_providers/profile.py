"""Everything that sets one provider apart, and the built-in ones by name."""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal
lazy from importlib.metadata import EntryPoints, entry_points  # slow, so built-in profiles do without it

from . import profiles
from .dialect import Dialect
from .errors import CommonErrors
from .keys import KeyRules

_BUILT_IN = tuple(module.name for module in pkgutil.iter_modules(profiles.__path__) if module.name[0] != "_")


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    name: str
    hosts: tuple[str, ...]  # the real ones, live and sandbox; `*` stands for any text
    window: float | None  # the documented life of a key in seconds; None where there are no keys
    api_key: str  # a test key that the fake and the provider's SDKs accept
    webhook_secret: str
    auth_headers: Mapping[str, str]  # enough to authenticate a plain request
    live_credential: re.Pattern[str] | None  # finds what looks like a real credential in any text
    keys: KeyRules | None
    errors: CommonErrors
    max_body_bytes: int
    dialect: Callable[[], Dialect[Any]]
    protocol: Literal["http", "smtp"] = "http"
    pending_state: str | None = None  # its word for a payment that is taken on and not finished
    assumed: tuple[str, ...] = ()  # behaviour that the provider's own docs and SDKs do not confirm, for the docs


class BrokenProfile(LookupError):
    """A package names a profile and does not supply it."""


def profile_names() -> list[str]:
    """The built-in ones."""
    return list(_BUILT_IN)


def installed_profile_names() -> list[str]:
    """The built-in ones, and those of other packages."""
    return sorted({*_BUILT_IN, *_from_packages().names})


def load_profile(name: str) -> Profile:
    if name not in _BUILT_IN:
        return _load_from_package(name)
    profile: Profile = import_module(f"{profiles.__name__}.{name}").PROFILE
    return profile


def _from_packages() -> EntryPoints:
    return entry_points(group="indoubt.profiles")


def _load_from_package(name: str) -> Profile:
    entry = next(iter(_from_packages().select(name=name)), None)
    if entry is None:
        raise LookupError(f"There is no profile {name!r}. The profiles are: {', '.join(installed_profile_names())}.")
    try:
        profile = entry.load()
    except Exception as error:
        raise BrokenProfile(f"The profile {name!r} cannot be loaded from {entry.value}: {error!r}.") from error
    if not isinstance(profile, Profile):
        raise BrokenProfile(f"The profile {name!r} is {entry.value}, which is not a Profile.")
    return profile
