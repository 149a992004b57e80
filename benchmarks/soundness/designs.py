"""The choices that make a design, and a seeded draw of distinct designs."""

import random
from itertools import cycle

from model import right_verdicts

# Each option with its weight. Most flawed designs then have one or two flaws, so that one seldom hides another.
CHOICES = {
    "provider": {"keyed": 1, "keyless": 1},
    "policy": {"no-duplicates": 4, "refuse": 1, "no-omissions": 1},
    "mode": {"sync": 1, "queued": 1},
    "record": {"before": 14, "after": 2, "memory": 1},
    "key": {"attempt": 5, "sale": 1, "process": 1, "random": 1, "none": 2},
    "recovery": {"park": 16, "resend": 4, "failed": 1, "paid": 1, "forget": 1, "leave": 1},
    "retry": {"refused": 5, "resend": 4, "lookup": 6, "paid": 1, "error": 1},
    "sweep": {"none": 5, "lookup": 2, "resend": 1},
    "lookup": {"careful": 4, "hasty": 1, "gullible": 1},
    "errors": {
        "nothing is assumed": 10,
        "garbage means paid": 5,
        "garbage means failed": 1,
        "silence means failed": 1,
        "silence means paid": 1,
        "5xx means failed": 1,
        "409 means failed": 1,
    },
    "locking": {"wait": 2, "claim": 2, "none": 1},
    "compare": {"stored": 16, "memory": 1, "never": 1},
    "resolve": {"durable": 24, "memory": 1, "ignored": 1, "unguarded": 1},
}


def name_of(design):
    return ",".join(f"{choice}={option}" for choice, option in design.items())


def from_name(name):
    return dict(choice.split("=") for choice in name.split(","))


def is_correct(right):
    return all(allowed == ["pass"] for allowed in right.values())


def _draw(rng):
    design = {choice: rng.choices([*options], [*options.values()])[0] for choice, options in CHOICES.items()}
    # Options that could make no difference are folded, so that distinct names are distinct services.
    if "lookup" not in (design["retry"], design["sweep"]):
        design["lookup"] = "careful"
    if design["record"] != "before":
        design["recovery"] = "park"
    if design["key"] == "none":
        design["provider"] = "keyless"  # the keyed provider refuses a call with no key
    return design


def _distinct(seed, correct):
    rng, seen = random.Random(f"{seed} {correct}"), set()
    while True:
        design = _draw(rng)
        if name_of(design) not in seen and is_correct(right_verdicts(design)) == correct:
            seen.add(name_of(design))
            yield name_of(design)


def designs(seed):
    """Names without end. Every third design is correct."""
    correct, others = _distinct(seed, True), _distinct(seed, False)
    return map(next, cycle([correct, others, others]))
