"""A `[providers.NAME.key]` table: any of the key rules, over the profile's own."""

import re
from dataclasses import replace
from typing import Annotated, Any, Self, get_args, get_type_hints

from pydantic import Field, ValidationInfo, field_validator

from indoubt.config.table import Duration, OneOrMore, Table, WrongKey
from indoubt.errors import nearest
from indoubt_providers import ErrorKind, KeyRules, Profile

_USUAL_WINDOW = 24 * 3600.0
_USUAL_RULES = KeyRules(
    max_length=255,
    invalid_key_error=ErrorKind(400, "invalid_idempotency_key"),
    changed_payload_error=ErrorKind(422, "idempotency_key_reused"),
    in_flight_error=ErrorKind(409, "idempotency_key_in_use"),
)
_NO_KEY = ErrorKind(400, "idempotency_key_required")


class Error(Table):
    status: Annotated[int, Field(ge=400, le=599)] | None = None
    type: str | None = None
    code: str | None = None

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"status": written}


class Key(Table):
    header: str | None = None
    body_field: str | None = None
    quoted: bool | None = None
    methods: OneOrMore[str] | None = None
    routes: OneOrMore[str] | None = None
    route_windows: dict[str, Duration] | None = None
    max_length: Annotated[int, Field(ge=1)] | None = None
    truncate_at: Annotated[int, Field(ge=1)] | None = None
    scope: str | None = None
    account_header: str | None = None
    changed_payload: str | None = None
    in_flight: str | None = None
    client_errors: str | None = None
    server_errors: str | None = None
    after_window: str | None = None
    replay_renews: bool | None = None
    replay_header: str | None = None
    invalid_key_error: Error | None = None
    changed_payload_error: Error | None = None
    in_flight_error: Error | None = None
    required_error: Error | None = None

    @field_validator("routes", "account_header", "replay_header", "required_error", mode="before")
    @classmethod
    def _false_unsets(cls, written: Any) -> Any:
        return None if written is False else written

    @field_validator("scope", "changed_payload", "in_flight", "client_errors", "server_errors", "after_window")
    @classmethod
    def _one_of_the_choices(cls, written: str, info: ValidationInfo) -> str:
        choices = get_args(get_type_hints(KeyRules)[str(info.field_name)])
        if written not in choices:
            raise ValueError(f"unknown choice `{written}`; {nearest(written, choices)}")
        return written

    @field_validator("header", "account_header", "replay_header")
    @classmethod
    def _lower_case(cls, written: str | None) -> str | None:
        return written and header_name(written)

    def applied_to(self, profile: Profile) -> Profile:
        """Raises WrongKey."""
        if self.header and self.body_field:
            raise WrongKey("key.body_field", "the key is in one place: `header` or `body_field`")
        routes = [route.name for route in profile.dialect().router.routes]
        methods = sorted({route.split()[0] for route in routes})
        for entry, valid in (("routes", routes), ("route_windows", routes), ("methods", methods)):
            for name in getattr(self, entry) or ():
                if name not in valid:
                    raise WrongKey(f"key.{entry}", f"no route has `{name}`; {nearest_route(name, valid)}")

        rules = profile.keys or _USUAL_RULES
        changes = self._stated()
        for name, value in changes.items():
            if isinstance(value, Error):
                changes[name] = replace(getattr(rules, name) or _NO_KEY, **value.model_dump(exclude_unset=True))
            elif isinstance(value, list):
                changes[name] = frozenset(value)
        changes["header"] = self.header or rules.header
        if self.header:
            changes["body_field"] = None
        if self.routes:
            changes.setdefault("methods", frozenset(route.split()[0] for route in self.routes))
        return replace(profile, keys=replace(rules, **changes), window=profile.window or _USUAL_WINDOW)

    def over(self, base: Self) -> Self:
        moved = {"header": None, "body_field": None} if self.header or self.body_field else {}
        return base.model_copy(update=moved | self._stated())

    def _stated(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}


def header_name(written: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", written):
        raise ValueError(f'"{written}" is not the name of a header')
    return written.lower()


def nearest_route(name: str, routes: list[str]) -> str:
    """`nearest` compares in lower case, and routes are not."""
    by_lower = {route.lower(): route for route in routes}
    return re.sub("`(.*?)`", lambda found: f"`{by_lower[found[1]]}`", nearest(name, by_lower))
