"""Durations as people write them: "500ms", "1.5s", "1h30m"."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_MOST_DAYS = 36_500
_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)\s*")


def parse_duration(written: object) -> float:
    text = str(written).strip()
    parts = _PART.findall(text.lower())
    if not parts or _PART.sub("", text.lower()):
        raise ValueError(f'"{text}" is not a duration; write a number and a unit, such as "500ms", "1s" or "24h"')
    if text == "0":
        return 0.0
    if text != text.lower() or any(unit not in _SECONDS for _, unit in parts):
        meant = "".join(number + _nearest_unit(unit) for number, unit in parts)
        raise ValueError(f'"{text}" is not a duration; did you mean "{meant}"? The units are ms, s, m, h and d')
    seconds = float(sum(float(number) * _SECONDS[unit] for number, unit in parts))
    if seconds > _MOST_DAYS * _SECONDS["d"]:
        raise ValueError(f'"{text[:40]}" is too long a duration; the limit is "{_MOST_DAYS}d"')
    return seconds


def _nearest_unit(unit: str) -> str:
    if unit.startswith(("ms", "mil")):
        return "ms"
    return unit[:1] if unit[:1] in _SECONDS else "s"
