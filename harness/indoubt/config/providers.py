"""A `[providers.NAME]` table, and the profile that it stands for."""

import re
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from indoubt.config.durations import parse_duration
from indoubt.config.provider_key import Key, header_name
from indoubt.config.provider_routes import Route, add_routes, template
from indoubt.config.steps import Http
from indoubt.config.table import Duration, Host, OneOrMore, Pattern, Table, WrongKey
from indoubt.errors import nearest
from indoubt_providers import Profile, load_profile
from indoubt_providers.custom.bare import OF_AN_ERROR, bare_profile
from indoubt_providers.profile import BrokenProfile, installed_profile_names
lazy from indoubt_providers.profiles.openai import with_script


def _window(written: Any) -> float:
    if isinstance(written, str) and written.isalpha() and written != "none":
        raise ValueError(f'"{written}" is not a duration; did you mean "none", which turns keys off?')
    return 0.0 if written == "none" else parse_duration(written)


class Provider(Table):
    profile: str | None = None
    window: Annotated[float, BeforeValidator(_window)] | None = None  # 0: no keys. None: the profile's own
    lag: Duration = 1.0
    webhook: Http | None = None
    pending: bool = False
    hosts: OneOrMore[Host] | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    key: Key | None = None
    routes: dict[str, Route] = {}
    chat: list[JsonValue] | None = None
    live_credential: Pattern | None = None
    auth: Annotated[str, AfterValidator(header_name)] = "authorization"
    error: dict[str, JsonValue] = {"error": {"type": "{type}", "message": "{message}"}}

    @property
    def file(self) -> str | None:
        """The profile file that it names."""
        return self.profile if self.profile and re.search(r"/|\.toml$", self.profile) else None

    def over(self, base: Self) -> Self:
        """A profile file's table with this one's entries on top."""
        stated = {name: getattr(self, name) for name in self.model_fields_set - {"profile"}}
        stated["routes"] = base.routes | self.routes
        if base.key and self.key:
            stated["key"] = self.key.over(base.key)
        return base.model_copy(update=stated)


def profile_of(name: str, table: Provider) -> Profile:
    """Raises WrongKey."""
    profile = _base_profile(name, table)
    if table.pending and not profile.pending_state:
        raise WrongKey("pending", f"the fake {profile.name} has no pending state: it decides every request at once")
    if table.chat is not None:
        profile = _scripted(profile, table.chat)
    if table.routes:
        key_field = (table.key and table.key.body_field) or (profile.keys and profile.keys.body_field)
        profile = add_routes(profile, table.routes, key_field or None)
    if table.key:
        profile = table.key.applied_to(profile)
    if table.live_credential:
        profile = replace(profile, live_credential=re.compile(table.live_credential))
    return profile


def _base_profile(name: str, table: Provider) -> Profile:
    wanted, key = table.profile or name, "profile" if table.profile else ""
    try:
        profile = load_profile(wanted)
    except BrokenProfile as error:
        raise WrongKey(key, str(error)) from None
    except LookupError:
        if table.routes and not table.profile:
            return _own_profile(name, table)
        hint = nearest(wanted, installed_profile_names())
        raise WrongKey(key, f"no profile is called `{wanted}`; {hint} (One of your own needs `routes`.)") from None
    for entry in sorted({"auth", "error"} & table.model_fields_set):
        raise WrongKey(entry, f"`{wanted}` has its own; this entry is for a provider that is described by its routes")
    return profile


def _own_profile(name: str, table: Provider) -> Profile:
    if table.window and not table.key:
        raise WrongKey("window", 'a window needs a key; say where it goes, as in key.header = "Idempotency-Key"')
    if table.webhook:
        raise WrongKey("webhook", "a provider that is described by its routes sends no webhooks")
    auth_header = None if table.auth == "none" else table.auth
    return bare_profile(name, auth_header=auth_header, error=template("error", table.error, OF_AN_ERROR))


def _scripted(profile: Profile, turns: list[Any]) -> Profile:
    if profile.name != "openai":
        raise WrongKey("chat", 'scripted replies need profile = "openai"')
    try:
        return with_script(profile, turns)
    except ValueError as error:
        raise WrongKey("chat", str(error)) from None
