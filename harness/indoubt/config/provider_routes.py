"""The `[providers.NAME.routes."METHOD /path"]` tables, and their templates."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any

from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from indoubt.config.placeholders import fill_json, names_in
from indoubt.config.steps import Http
from indoubt.config.table import OneOrMore, Table, WrongKey
from indoubt.errors import nearest
from indoubt_providers import Profile
from indoubt_providers.custom.routes import Described, with_routes
from indoubt_providers.custom.routing import PART
from indoubt_providers.custom.values import OF_ANY_CALL, Template


class Route(Table):
    status: Annotated[int, Field(ge=200, le=599)] = 200
    json_body: JsonValue = Field(default=None, alias="json")
    required: OneOrMore[str] = []
    effect: str | None = None
    recipient: str | None = None
    summary: str | None = None
    store: str | None = None
    fetch: str | None = None
    list_of: str | None = Field(default=None, alias="list")
    where: dict[str, JsonValue] | None = None
    lagging: bool = False


def template(key: str, written: Any, known: Iterable[str]) -> Template:
    """`known` holds names, and `request.*` for any name that starts so."""
    known = list(known)
    names = names_in(written)
    for name in names:
        if not any(fnmatchcase(name, one) for one in known):
            _, dot, rest = name.partition(".")
            choices = [one.replace("*", rest if dot else name) for one in known]
            raise WrongKey(key, f"unknown placeholder {{{name}}}; {nearest(name, choices, '{{{}}}')}")
        if name.startswith("header.") and name != name.lower():
            raise WrongKey(key, f"a header is named in lower case; did you mean {{{name.lower()}}}?")
    return Template(tuple(names), partial(fill_json, written))


def add_routes(profile: Profile, routes: Mapping[str, Route], key_field: str | None) -> Profile:
    """Raises WrongKey."""
    if profile.protocol != "http":
        raise WrongKey("routes", f"`{profile.name}` does not speak HTTP, so it has no routes")
    own = [route.name for route in profile.dialect().router.routes]
    by_shape = {_shape(name): name for name in own}
    stores = [route.store for route in routes.values() if route.store]
    described = []
    for name, route in routes.items():
        try:
            _check_name(name)
            if (other := by_shape.setdefault(_shape(name), name)) != name:
                raise WrongKey("", f"`{other}` takes the same requests; to replace it, spell it the same")
            _check_entries(route, stores)
            described.append(_described(name, route, key_field, built_in=bool(own)))
        except WrongKey as error:
            raise WrongKey(f"routes.{name}.{error.key}".rstrip("."), str(error)) from None
    return with_routes(profile, described)


def _shape(name: str) -> str:
    return PART.sub("{}", name).rstrip("/")


def _check_name(name: str) -> None:
    try:
        method, path = TypeAdapter(Http).validate_python(name)
    except ValidationError as error:
        raise WrongKey("", str(error.errors()[0]["ctx"]["error"])) from None
    parts = PART.findall(path)
    if not path.startswith("/") or set(PART.sub("", path)) & set("{}? ") or len(set(parts)) < len(parts):
        raise WrongKey("", 'write a path with no host or query, and each {name} once: "GET /messages/{id}"')
    if name != f"{method} {path}":
        raise WrongKey("", f'did you mean "{method} {path}"?')


def _check_entries(route: Route, stores: list[str]) -> None:
    if route.fetch and route.list_of:
        raise WrongKey("list", "a route has `fetch` or `list`, not both")
    for key, source in (("fetch", route.fetch), ("list", route.list_of)):
        if source and source not in stores:
            raise WrongKey(key, f"no route has a `store` called `{source}`; {nearest(source, stores)}")
    for key in ("where", "lagging"):
        if getattr(route, key) and not (route.fetch or route.list_of):
            raise WrongKey(key, "this belongs to a route with `fetch` or `list`")
    for key in ("recipient", "summary"):
        if getattr(route, key) and not route.effect:
            raise WrongKey(key, 'this describes an effect; add its kind, such as effect = "sms"')
    if route.effect and route.status >= 300:
        raise WrongKey("status", "a route with an `effect` succeeds; give a status from 200 to 299")
    if route.store and route.json_body is None:
        raise WrongKey("store", "what is stored is the reply; give `json`")


def _described(name: str, route: Route, key_field: str | None, *, built_in: bool) -> Described:
    parts = PART.findall(name)
    known = [*OF_ANY_CALL, *(f"path.{part}" for part in parts)]
    found: list[str] = []
    default: Any = {} if built_in else None
    where = route.where or {}
    if route.fetch:
        found, default = ["item", "item.*"], "{item}"
        where = where or {part: f"{{path.{part}}}" for part in parts[-1:]}
        if not where:
            raise WrongKey("fetch", "say which one, with a {name} in the path or with `where`")
    elif route.list_of:
        found, default = ["items", "count"], {"data": "{items}"}
    body = default if route.json_body is None else route.json_body
    if built_in and not isinstance(route.json_body, dict | None):
        raise WrongKey("json", "a reply of a built-in profile is a table")
    if route.status in (204, 304) and body is not None:
        raise WrongKey("status", f"a {route.status} has no body, and this route has one")
    return Described(
        name=name,
        status=route.status,
        reply=template("json", body, known + found),
        required=tuple(route.required),
        effect=route.effect,
        recipient=route.recipient,
        summary=template("summary", route.summary, known + found) if route.summary else None,
        store=route.store,
        source=route.fetch or route.list_of,
        single=bool(route.fetch),
        where={field: template(f"where.{field}", value, known) for field, value in where.items()},
        lagging=route.lagging,
        key_field=key_field and re.sub(r"\.([^.]*)", r"[\1]", key_field),
    )
