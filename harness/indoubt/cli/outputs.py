"""The report options that commands share."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from indoubt.errors import ConfigError

if TYPE_CHECKING:
    from indoubt.judge.results import Run
    from indoubt.report.terminal import Terminal

T = TypeVar("T")

_STANDARD_OUTPUT = "-"
_FORMATS = {  # option: the module of indoubt.report that has its `to_` function, and what it writes
    "json": ("saved", "the results and the history"),
    "junit": ("junit", "JUnit XML"),
    "html": ("html", "a self-contained page with a diagram of each finding"),
    "markdown": ("markdown", "a summary for a CI job"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    for name, (_, content) in _FORMATS.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=f"write {content} there; - is standard output")


def require_writable(options: argparse.Namespace, *sources: Path) -> None:
    """Before the run, so that a long one is not lost to a mistyped path."""
    taken: dict[str, str] = {}
    for name, target in _targets(options).items():
        if (other := taken.setdefault(os.path.realpath(target), name)) != name:
            raise ConfigError(f"--{name} {target}: --{other} is written there too; give each its own file")
        if target == _STANDARD_OUTPUT:
            continue
        file = Path(target)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"--{name} {file}: cannot make its folder: {error.strerror}") from None
        if file.suffix == ".toml" or (file.exists() and any(map(file.samefile, sources))):
            raise ConfigError(f"--{name} {file}: that would overwrite the input; name the file to write")
        if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
            raise ConfigError(f"--{name} {file}: not a file that can be written")


def terminal(options: argparse.Namespace) -> Terminal:
    from indoubt.report.terminal import Terminal

    return Terminal(to_stderr=_STANDARD_OUTPUT in _targets(options).values())


def outcome_of(work: Callable[[Callable[[str], None]], T], shown_on: Terminal) -> T:
    """`work` is given a place to tell its progress. If it is interrupted, this is as far as it got."""
    from indoubt.interruption import RunInterrupted, take_signals

    take_signals()
    try:
        with shown_on.progress() as progress:
            return work(progress)
    except RunInterrupted as interrupt:
        return cast(T, interrupt.outcome)


def write(options: argparse.Namespace, run: Run, shown_on: Terminal) -> None:
    """A report that cannot be written costs none of the others."""
    from indoubt.writing import write_whole

    failures = []
    try:
        for name, target in _targets(options).items():
            content = getattr(import_module(f"indoubt.report.{_FORMATS[name][0]}"), f"to_{name}")(run)
            try:
                if target == _STANDARD_OUTPUT:
                    sys.stdout.buffer.write(content.encode())  # the formats declare UTF-8, whatever the locale
                    sys.stdout.buffer.flush()
                else:
                    write_whole(Path(target), content)
            except OSError as error:
                failures.append(f"--{name} {target}: {error.strerror}")
    finally:
        shown_on.report(run)
    if failures:
        raise ConfigError("\n".join(failures))


def _targets(options: argparse.Namespace) -> dict[str, str]:
    return {name: getattr(options, name) for name in _FORMATS if getattr(options, name)}
