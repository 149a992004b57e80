"""The operator's verdicts."""

import selling
import store
from traits import has

_STATES = {"applied": "paid", "not_applied": "failed", "rerun": "allowed"}
in_memory = {}


def resolve(key, verdict):
    target = _STATES[verdict]
    if has(f"{verdict}_ignored"):
        return selling.status(key)
    if has("verdict_in_memory") and verdict != "rerun":
        in_memory[key] = target
    elif verdict == "applied" and has("applied_forgets"):
        store.forget(key)
    elif verdict == "applied" and has("applied_acts"):
        store.move(key, "unknown", "allowed", new_attempt=True)
    elif verdict == "not_applied" and has("not_applied_pays"):
        store.move(key, "unknown", "paid")
    else:
        sources = "*" if has(f"{verdict}_repeats") else "unknown"
        moved = store.move(key, sources, target, new_attempt=not has("rerun_reuses_key"))
        if moved and verdict == "rerun" and has("reruns_at_once"):
            selling.start(key, "allowed")
    return selling.status(key)
