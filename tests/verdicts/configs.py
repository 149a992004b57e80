"""Writes the `indoubt.toml` of a till with given traits."""

import json
import shlex
import sys
from pathlib import Path

from verdicts.reading import FIVE, ONCE

MAIN = shlex.join([sys.executable, "-S", str(Path(__file__).parent / "till" / "main.py")])
ANSWERS = {
    "refused_unknown": ["refused"],
    "key_conflict": ["conflict"],
    "no_record": ["missing"],
    "applied": ["paid"],
    "not_applied": ["failed", "dropped"],
    "unknown": ["unknown"],
    "accepted": ["queued", "sending"],
}


def step(verb, key="{id}", fields=(), command=False):
    if command:
        return {"run": " ".join([MAIN, verb, key, *(f"{name}={{{name}}}" for name in fields)])}
    return {"http": f"POST /{verb}/{key}", "json": {name: f"{{{name}}}" for name in fields}}


def operation(traits=(), fields=None, policy="no-duplicates"):
    command = "command" in traits
    fields = fields or ("email text" if "mail" in traits else "amount email" if "receipt" in traits else "amount")
    table = {
        "provider": "resend" if "mail" in traits else "stripe",
        "policy": policy,
        "submit": step("submit", "{id}", fields.split() + ["order"] * ("orders" in traits), command),
        "status": step("status", command=command),
        "resolve": {name: step(name, command=command) for name in ("applied", "not_applied", "rerun")},
        "answers": {name: [{"json": {"state": state}} for state in states] for name, states in ANSWERS.items()},
    }
    if "orders" in traits:
        table |= {"prepare": step("order", "new", ["email"]) | {"capture": {"order": "$.order"}}, "once_per": "order"}
    return table


def write_config(folder, traits="", *, quiet=0.4, timeout=10, lag=1, fields=None, policy="no-duplicates", edits=None):
    """`edits` maps dotted keys to new values; None removes one. The operation is called `sale`."""
    names = traits.split()
    window = {} if "keyed" in names else {"window": "none"}
    start = {} if "command" in names else {"start": MAIN + " serve {port}"}
    document = {
        "only": [*FIVE, ONCE],
        "service": start | {"quiet": f"{quiet}s", "timeout": f"{timeout}s"},
        "gate": {"toxiproxy": False},
        "env": {"TRAITS": traits, "DB": "{data_dir}/till.db", "LAG": "{stripe.lag}"},
        "providers": {name: window | {"lag": f"{lag}s"} for name in ("stripe", "resend")},
        "operations": {"sale": operation(names, fields, policy)},
    }
    document["env"] |= {"QUIET": str(quiet), "TIMEOUT": str(timeout)}
    for name in document["providers"]:
        document["env"] |= {f"{name.upper()}_URL": f"{{{name}.url}}", f"{name.upper()}_KEY": f"{{{name}.api_key}}"}
    for path, value in (edits or {}).items():
        *parents, last = path.replace("sale.", "operations.sale.").split(".")
        table = document
        for parent in parents:
            table = table[parent]
        if value is None:
            del table[last]
        else:
            table[last] = value
    config = Path(folder) / "indoubt.toml"
    config.write_text("".join(f"{name} = {_toml(table)}\n" for name, table in document.items()))
    return config


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(name)} = {_toml(item)}" for name, item in value.items()) + "}"
    return "[" + ", ".join(map(_toml, value)) + "]" if isinstance(value, list) else json.dumps(value)
