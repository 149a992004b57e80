"""A profile file for the fake that does what was measured. A comment marks whatever else it does."""

import json
import re
from collections.abc import Iterator
from typing import Any

from indoubt.config.load import PROFILE_FORMAT
from indoubt.config.placeholders import names_in
from indoubt.config.probe import Request
from indoubt.probing.repeats import answers_to_a_change
from indoubt.probing.results import Measured, Measurement
from indoubt.probing.session import Session
from indoubt.probing.target import Target
from indoubt.probing.values import Path
from indoubt_providers import load_profile

Entries = dict[str, tuple[Any, str]]  # each value, and a remark

HEADING = "# Written by `indoubt probe`."
_USUAL_WINDOW = 24 * 3600.0
_LONGER_THAN_A_RUN = 3600.0
_UNMEASURED = "not measured, so the weakest"
_NOTHING = Measurement(None, "")
_CREDENTIAL = re.compile("auth|key|token|secret", re.IGNORECASE)


def profile_text(session: Session, measured: Measured) -> str:
    target, spec = session.target, session.spec
    top: Entries = {"format": (PROFILE_FORMAT, "")}
    if spec.profile:
        top["profile"] = (spec.profile, "")
    else:
        top["auth"] = (next((name for name in spec.headers if _is_credential(name, target)), "none"), "")
    if target.remote_hosts:
        top["hosts"] = (target.remote_hosts, "")
    seconds, remark = _window(target, measured)
    top["window"] = (f"{seconds:.3f}".rstrip("0").rstrip(".") + "s" if seconds else "none", remark)
    lag = measured.get("lag", _NOTHING).value
    if lagging := bool(lag and lag["at_least"]):
        top["lag"] = (f"{lag['at_most']:.3f}s", "the most that it can have been")
    tables = {"": top}
    if seconds:
        tables["key"] = _key_rules(target, measured)
    if not spec.profile:
        for name, route in _routes(session, lagging).items():
            tables[f"routes.{_toml(name)}"] = {entry: (value, "") for entry, value in route.items()}
    lines = [f"{HEADING} A comment marks each value that is not simply what was measured."]
    lines += [f"# Unlike the fake, {difference}." for difference in _not_imitated(measured) if seconds]
    for name, entries in tables.items():
        lines += ["", f"[{name}]"] if name else []
        lines += [f"{entry} = {_toml(value)}{why and f'  # {why}'}" for entry, (value, why) in entries.items()]
    return "\n".join(lines) + "\n"


def _is_credential(header: str, target: Target) -> bool:
    return bool(_CREDENTIAL.search(header)) and header != target.key_place[1]


def _window(target: Target, measured: Measured) -> tuple[float, str]:
    repeat = measured["deduplicates"]
    if not repeat.shown:
        return 0, "a repeat acts again" if repeat.shown is False else "no repeat was shown to be harmless"
    if target.key_place[0] == "path":
        return 0, "the fake cannot take a key from the path"
    window = measured.get("window", _NOTHING).value or {"at_least": 0.0, "at_most": None}
    if window["at_most"] is not None or "gone_at" in repeat.details:
        kept = window["at_least"] or repeat.details["age"]
        return max(kept, 0.001), "the oldest key that was seen to be kept; an older one had expired"
    # A window that ran out during a run would blame the service for an expiry that nobody saw.
    candidates = [
        (target.spec.claims.window, "the claimed window"),
        (load_profile(target.spec.profile).window if target.spec.profile else None, "the built-in profile's window"),
        (_USUAL_WINDOW, "24 hours"),
    ]
    seconds, source = next((one, name) for one, name in candidates if one and one >= _LONGER_THAN_A_RUN)
    return seconds, f"assumed, as no key was seen to expire: {source}"


def _not_imitated(measured: Measured) -> Iterator[str]:
    if (reordered := measured.get("reordered", _NOTHING).shown) not in (None, "replayed"):
        yield f"the provider {reordered} a repeat whose fields were in another order"
    if (status := measured["deduplicates"].details.get("status", 0)) >= 400:
        yield f"the provider answered a repeat with {status}"


def _key_rules(target: Target, measured: Measured) -> Entries:
    def shown(name: str) -> Any:
        return measured.get(name, _NOTHING).shown

    def detail(name: str, entry: str) -> Any:
        return measured.get(name, _NOTHING).details.get(entry)

    def choice(name: str, weakest: str, *others: str) -> tuple[str, str]:
        return (shown(name), "") if shown(name) in (weakest, *others) else (weakest, _UNMEASURED)

    place, name, template = target.key_place
    changed = choice("changed_payload", "executed", "rejected", "replayed")
    if shown("changed_payload") == "inconsistent":
        answers = answers_to_a_change(measured)
        weakest = "executed" if "executed" in answers else "replayed"
        changed = weakest, f"measured as {' or '.join(answers)}, so the weakest of those"
    in_flight = choice("in_flight", "executed", "rejected")
    if shown("in_flight") == "replayed":
        in_flight = "rejected", "measured as replayed; the fake cannot make a duplicate wait, and this is as safe"
    longest = "" if detail("key_length", "status") else "the longest that was seen to work"
    rules: Entries = {
        place: (name, ""),
        "changed_payload": changed,
        "in_flight": in_flight,
        "scope": choice("scope", "path", "account"),
        "client_errors": choice("client_errors", "forgotten", "stored"),
        "server_errors": choice("server_errors", "forgotten", "stored"),
        "after_window": choice("after_window", "executed", "rejected"),
        "replay_renews": (bool(shown("replay_renews")), _UNMEASURED if shown("replay_renews") is None else ""),
        "max_length": (shown("key_length") or 32 + len(template), longest),
        "replay_header": (detail("deduplicates", "replay_header") or False, ""),
    }
    if template.startswith('"'):
        rules["quoted"] = (True, "")
    if cut := detail("truncates_keys", "at"):
        rules["truncate_at"] = (cut, "")
    if shown("credentials") == "shared":
        rules["account_header"] = (False, "")
    elif header := next(iter(target.spec.other_headers), None):
        rules["account_header"] = (header, "" if shown("credentials") else _UNMEASURED)
    errors = {"changed_payload_error": "changed_payload", "in_flight_error": "in_flight"}
    errors["invalid_key_error"] = "after_window" if shown("after_window") == "rejected" else "key_length"
    for entry, source in errors.items():
        if (detail(source, "status") or 0) >= 400:
            rules[entry] = (detail(source, "status"), "")
    return rules


def _routes(session: Session, lagging: bool) -> dict[str, dict[str, Any]]:
    target, spec, sample = session.target, session.spec, session.sample
    assert sample

    def echoes(step: Request) -> dict[str, str]:
        body = step.json_body or step.form
        names = [name for name in body if re.fullmatch(r"\w+", name)] if isinstance(body, dict) else []
        return {name: f"{{request.{name}}}" for name in names if not _CREDENTIAL.search(name)}

    routes: dict[str, dict[str, Any]] = {}
    if spec.other:
        reply = {"id": "{new_uuid}"} | echoes(spec.other)
        routes[_route_name(target, spec.other)] = {"effect": _kind(target, spec.other), "json": reply}
    shape = _template(session, sample.response.json, ()) if isinstance(sample.response.json, dict) else {}
    reply = ({} if session.id_path else {"id": "{new_uuid}"}) | shape | echoes(spec.create)
    if session.id_path and len(session.id_path) == 1:
        reply[session.id_path[0]] = shape[session.id_path[0]]
    create = {"effect": _kind(target, spec.create), "json": reply, "store": "effects"}
    routes[_route_name(target, spec.create)] = create | ({} if sample.status == 204 else {"status": sample.status})
    if spec.effects:
        page: Any = "{items}"
        for name in reversed(re.findall(r"\.(\w+)", spec.effects.items.partition("[")[0])):
            page = {name: page}
        routes.setdefault(_route_name(target, spec.effects), {"list": "effects", "json": page, "lagging": lagging})
    return routes


def _route_name(target: Target, step: Request) -> str:
    assert step.http
    anything = "indoubt0part"
    parts = iter(range(1, 100))
    names = [name for name in names_in(step.http.target) if not step.http.target.startswith(f"{{{name}}}")]
    path = target.secrets.mask(target.url_of(step, dict.fromkeys(names, anything)).path).replace("***", anything)
    return f"{step.http.method} {re.sub(anything, lambda _: f'{{part{next(parts)}}}', path)}"


def _kind(target: Target, step: Request) -> str:
    words = re.findall(r"/([A-Za-z_-]+)", _route_name(target, step))
    return str(words[-1]).lower().removesuffix("s") if words else "effect"


def _template(session: Session, value: Any, path: Path) -> Any:
    """The control's reply, with a fresh id, and without whatever may be secret."""
    if path == session.id_path:
        prefix = re.match(r"[a-z]{1,8}_", str(value))
        return f"{prefix[0]}{{new_id}}" if prefix else "{new_uuid}"
    if isinstance(value, dict):
        kept = {name: inner for name, inner in value.items() if inner is not None and not _CREDENTIAL.search(name)}
        return {_literal(session, name): _template(session, inner, (*path, name)) for name, inner in kept.items()}
    if isinstance(value, list):
        return [_template(session, inner, path) for inner in value if inner is not None]
    return _literal(session, value) if isinstance(value, str) else value


def _literal(session: Session, text: str) -> str:
    return session.target.secrets.mask(text).replace("{", "{{").replace("}", "}}")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(name)} = {_toml(inner)}" for name, inner in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, str):
        return json.dumps(value.encode(errors="replace").decode(), ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(value).lower()
