"""Variations on a real run."""

from dataclasses import fields, replace

from indoubt import Verdict
from indoubt.history.events import Began, Logged

MARKUP = '<img src=x onerror="alert(1)">'
HOSTILE = (
    f"{MARKUP}</text></title></svg></pre><script>alert(2)</script> ]]> &amp; | [a](b) ![c](d) **e** ``` "
    "\x00\x1b[2J\u202e\ud800\uffff\r\n```\n# heading\n<h1>f</h1>\n" + "W" * 5000
)
REASON = "Fixed with the outbox."
_FREE_TEXT = {"request", "text", "error", "summary", "route", "key", "id", "label", "process", "experiment"}


def hostile(run):
    """With HOSTILE wherever a service, a config or a scenario pack chooses the words."""
    for event in run.history.events:
        for name in _FREE_TEXT & {field.name for field in fields(event)}:
            setattr(event, name, HOSTILE + (getattr(event, name) or ""))
        if isinstance(event, Logged):
            event.lines.append(HOSTILE)
        if isinstance(event, Began):
            event.operation = HOSTILE
    words = dict.fromkeys(("subject", "reason", "detail", "repeat"), HOSTILE) | {"notes": (HOSTILE,)}
    results = [
        replace(result, **words, findings=tuple(replace(one, message=HOSTILE, fix=HOSTILE) for one in result.findings))
        for result in run.results
    ]
    return replace(run, config=HOSTILE, results=results, notes=[HOSTILE])


def accepted(run):
    """With every failure and doubt listed as known."""
    results = [
        replace(result, known=REASON, findings=tuple(replace(one, known=REASON) for one in result.findings))
        if result.verdict is not Verdict.PASS
        else result
        for result in run.results
    ]
    return replace(run, results=results, notes=["A listed finding no longer reproduces."])


def skipped(run, required=()):
    results = [replace(one, verdict=Verdict.SKIPPED, findings=(), reason="It needs `status`.") for one in run.results]
    return replace(run, results=results, required=list(required))
