"""A `[providers.NAME]` table, and the profile that it stands for."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from indoubt.config.durations import parse_duration
from indoubt.config.steps import Http
from indoubt.config.table import Duration, OneOrMore, Table, WrongKey
from indoubt.errors import nearest
from indoubt_providers import Profile, load_profile, profile_names


def _window(written: Any) -> float:
    if isinstance(written, str) and written.isalpha() and written != "none":
        raise ValueError(f'"{written}" is not a duration; did you mean "none", which turns keys off?')
    return 0.0 if written == "none" else parse_duration(written)


class Provider(Table):
    profile: str | None = None
    window: Annotated[float, BeforeValidator(_window)] | None = None  # 0: no keys. None: the profile's own
    lag: Duration = 1.0
    webhook: Http | None = None
    hosts: OneOrMore[str] | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None


def profile_of(name: str, table: Provider, folder: Path) -> Profile:
    """Raises WrongKey. `folder` is the config's."""
    profile = table.profile or name
    if profile not in profile_names():
        raise WrongKey(
            "profile" if table.profile else "", f"no profile is called `{profile}`; {nearest(profile, profile_names())}"
        )
    return load_profile(profile)
