"""Writes the part of docs/providers.md that comes from the profiles."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from indoubt_providers import ErrorKind, KeyRules, Profile, load_profile, profile_names

PAGE = Path(__file__).with_name("providers.md")
START = "<!-- From here to the next comment, written by `python docs/make_providers.py`. -->\n"
END = "<!-- End of what is generated. -->\n"

_AFTER_A_500 = {"stored": "that 500", "forgotten": "runs again", "recovered": "the true reply"}


def page() -> str:
    text = PAGE.read_text()
    profiles = [load_profile(name) for name in profile_names()]
    return text.partition(START)[0] + START + "\n".join(_generated(profiles)) + END + text.partition(END)[2]


def _generated(profiles: list[Profile]) -> Iterator[str]:
    yield "\n## Keys\n"
    columns = ("Profile", "Window", "Key", "Changed payload", "Duplicate in flight", "Retry after a 500")
    yield _table(columns, ((_link(one), *_keys(one, one.keys)) for one in profiles if one.keys))
    yield f"These have no keys, so a repeat acts again: {', '.join(_link(one) for one in profiles if not one.keys)}.\n"
    yield "## Hosts and routes\n\nA route in bold can have an effect.\n"
    rows = ((_link(one), _codes(one.hosts), f"{one.max_body_bytes / 2**20:g} MiB", _routes(one)) for one in profiles)
    yield _table(("Profile", "Hosts", "Largest body", "Routes"), rows)
    yield "## Assumed rather than documented\n"
    yield _table(("Profile", "Assumed"), ((_link(one), " ".join(one.assumed)) for one in profiles if one.assumed))


def _keys(profile: Profile, rules: KeyRules) -> tuple[str, ...]:
    others = sorted(set(rules.route_windows.values()))
    window = _duration(profile.window or 0) + "".join(f"; some routes {_duration(other)}" for other in others)
    place = f"field `{rules.body_field}`" if rules.body_field else f"`{rules.header}`"
    notes = [
        f"up to {rules.max_length}",
        "required" * bool(rules.required_error),
        "on some routes" * bool(rules.routes),
    ]
    return (
        window,
        ", ".join(filter(None, [place, *notes])),
        _conflict(rules.changed_payload, rules.changed_payload_error),
        _conflict(rules.in_flight, rules.in_flight_error),
        _AFTER_A_500[rules.server_errors],
    )


def _conflict(rule: str, error: ErrorKind) -> str:
    return f"{error.status} `{error.code or error.type}`" if rule == "rejected" else rule


def _routes(profile: Profile) -> str:
    if profile.protocol == "smtp":
        return "**a message, at its final dot**"
    routes = sorted((*route.name.split(), bool(route.effect)) for route in profile.dialect().router.routes)
    return "<br>".join(
        f"{method} " + ", ".join(f"**`{path}`**" if effect else f"`{path}`" for _, path, effect in group)
        for method, group in groupby(routes, key=lambda route: route[0])
    )


def _link(profile: Profile) -> str:
    own_page = f"providers/{profile.name}.md"
    return f"[`{profile.name}`]({own_page})" if (PAGE.parent / own_page).exists() else f"`{profile.name}`"


def _duration(seconds: float) -> str:
    return f"{seconds / 86400:g} days" if seconds > 86400 else f"{seconds / 3600:g} h"


def _codes(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(columns: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (columns, ("---",) * len(columns), *rows))


if __name__ == "__main__":
    PAGE.write_text(page())
