"""A lesson is a file in lessons/. Its service is one from services/, or the one that an earlier lesson fixed."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from indoubt import ConfigError

SERVICE, CONFIG = "service.py", "indoubt.toml"

_WHOSE_FAULT = f"""\
# {CONFIG} is right as it is: where a hint of the grader points at it, look in {SERVICE}.
# "STOPPED in the control run" means that the clean path is broken: one request, with no fault, went wrong.
"""

_HERE = Path(__file__).parent
_CODE = _HERE / "services"

Files = Mapping[str, str]


@dataclass(frozen=True)
class Lesson:
    number: int
    name: str
    service: str
    broken: Files
    fixed: Files
    title: str
    story: str
    question: str
    guesses: Mapping[str, str]  # by the kind of outcome that each predicts
    moves: list[str]
    blame: list[str]  # a piece of each line at fault
    why: str
    remedy: str
    moral: str
    next_fault: str
    graded_by: list[str]  # the scenarios of its exercise
    world: str = ""  # the one that the question is about
    only_counts: bool = False  # its exercise is judged by the ledger alone

    def exercise(self, *, fixed: bool) -> Files:
        files = self.fixed if fixed else self.broken
        config = files[CONFIG]
        if self.only_counts:
            note = "# With no `answers`, only duplicates are looked for. Lesson 2 also judges what the service says.\n"
            config = re.sub(r"(?s)\[operations\.\w+\.answers\].*", note, config)
        scenarios = json.dumps(self.graded_by)
        head = f"# Lesson {self.number}: {self.title}. Edit {SERVICE} until `indoubt run` passes.\n"
        config = f"{head}{_WHOSE_FAULT}only = {scenarios}\nrequire = {scenarios}\n\n{config}"
        return {**files, SERVICE: _WHOSE_FAULT + files[SERVICE], CONFIG: config}


@cache
def lessons() -> dict[str, Lesson]:
    """By name, in order."""
    found: dict[str, Lesson] = {}
    for file in sorted(_HERE.glob("lessons/*.toml"), key=lambda file: int(file.name.partition("-")[0])):
        number, _, name = file.stem.partition("-")
        written: dict[str, Any] = tomllib.loads(file.read_text())
        earlier = found[written.pop("continues")] if "continues" in written else None
        service = earlier.service if earlier else written.pop("service")
        broken = _edited(earlier.fixed if earlier else _first_version(service), written.pop("given", ()))
        found[name] = Lesson(int(number), name, service, broken, _edited(broken, written.pop("fix")), **written)
    return found


def find_lesson(name_or_number: str) -> Lesson:
    for lesson in lessons().values():
        if name_or_number in (lesson.name, str(lesson.number)):
            return lesson
    valid = "".join(f"\n  {lesson.number}  {lesson.name}" for lesson in lessons().values())
    raise ConfigError(f"there is no lesson `{name_or_number}`; give a number or a name:{valid}")


def write_files(files: Files, folder: Path) -> None:
    """Never over a file that is there: then it writes nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if taken := sorted(files.keys() & {entry.name for entry in folder.iterdir()}):
            raise ConfigError(f"{folder / taken[0]}: already there, so nothing was written; name another folder")
        for name, text in files.items():
            with (folder / name).open("x") as file:
                file.write(text)
    except OSError as error:
        raise ConfigError(f"{folder}: cannot write there: {error.strerror}") from None


def _first_version(service: str) -> Files:
    return {
        SERVICE: (_CODE / f"{service}.py").read_text().replace("from .plumbing", "from plumbing"),
        "plumbing.py": (_CODE / "plumbing.py").read_text(),
        CONFIG: (_CODE / "common.toml").read_text() + (_CODE / f"{service}.toml").read_text(),
    }


def _edited(files: Files, edits: Iterable[Mapping[str, str]]) -> Files:
    edited = dict(files)
    for edit in edits:
        (name,) = (name for name in (SERVICE, CONFIG) if edit["old"] in edited[name])
        before, after = edited[name].split(edit["old"])  # it must stand in exactly one place
        edited[name] = before + edit["new"] + after
    return edited
