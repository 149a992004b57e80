"""The JSON form of a run: the results for programs, and the history from which they can be reported again."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from typing import Annotated, Any, get_type_hints

from pydantic import Discriminator, TypeAdapter, ValidationError

from indoubt.errors import ConfigError
from indoubt.history.events import Acted, AnyEvent, Began, Called, Routed
from indoubt.history.log import History, only
from indoubt.judge.results import Run
from indoubt.report.narration import evidence, experiment_of
from indoubt.wording import quoted

FORMAT = 1

# Derived from the dataclasses, so a field that is added to one is saved and read with no change here.
_TYPES = get_type_hints(Run) | {"history": list[Annotated[AnyEvent, Discriminator("type")]]}
_CODECS: dict[str, TypeAdapter[Any]] = {field.name: TypeAdapter(_TYPES[field.name]) for field in fields(Run)}
_REQUIRED = [field.name for field in fields(Run) if field.default is field.default_factory is MISSING]
_NOT_OURS = "not a run that `indoubt run --json` saved"


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Events hold no cycles, and looking for some among them is most of the cost of a long history."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def to_json(run: Run) -> str:
    values = vars(run) | {"history": run.history.events}
    document = {"format": FORMAT, "checks_run": run.checks_run, "exit_status": run.exit_status}
    document |= {name: codec.dump_python(values[name]) for name, codec in _CODECS.items()}
    results: Any = document["results"]
    for result, saved in zip(run.results, results, strict=True):
        for finding, entry in zip(result.findings, saved["findings"], strict=True):
            entry["experiment"] = experiment_of(finding.action, run.history)
            entry["events"] = [line._asdict() for line in evidence(finding, run.history)]
    document["history"] = document.pop("history")  # last, so that the head of the file is readable
    # Not pydantic's writer or parser: they refuse the lone surrogates that a file name or a captured value may hold.
    return json.dumps(document, check_circular=False) + "\n"


@_collector_paused()
def from_json(content: str | bytes) -> Run:
    """Raises ConfigError for anything but a whole run in a format that this version reads."""
    document = _document(content)
    values = {}
    for name in [name for name in _CODECS if name in document]:
        try:
            values[name] = _CODECS[name].validate_python(document.pop(name))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (name, *first["loc"])))
            raise ConfigError(f"damaged, or saved by a newer indoubt: {where}: {quoted(first['msg'])}") from None
    values["history"] = History(values["history"])
    run = Run(**values)
    if not _is_whole(run):
        raise ConfigError("damaged: it refers to events that its history does not hold")
    return run


def _document(content: str | bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"cut short, or {_NOT_OURS}: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ConfigError(f"{_NOT_OURS}: it has no `format` number")
    if document["format"] > FORMAT:
        raise ConfigError(f"it is in format {document['format']}, and this indoubt reads {FORMAT}; upgrade indoubt")
    if missing := [name for name in _REQUIRED if name not in document]:
        raise ConfigError(f"{_NOT_OURS}: it has no `{missing[0]}`")
    return document


def _is_whole(run: Run) -> bool:
    events = run.history.events
    calls = {call.seq for call in only(Called, events)}
    actions = {began.action for began in only(Began, events)}
    findings = [finding for result in run.results for finding in result.findings]
    return (
        all(event.seq == place for place, event in enumerate(events))
        and all(event.call in calls for event in events if isinstance(event, (Routed, Acted)))
        and all(finding.action in actions for finding in findings)
        and all(0 <= seq < len(events) for finding in findings for seq in finding.evidence)
    )
