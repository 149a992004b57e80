"""The report options that commands share."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import cast

from indoubt.errors import ConfigError
lazy from indoubt.interruption import RunInterrupted, take_signals
lazy from indoubt.judge.results import Run
lazy from indoubt.report.html import to_html
lazy from indoubt.report.junit import to_junit
lazy from indoubt.report.markdown import to_markdown
lazy from indoubt.report.saved import to_json
lazy from indoubt.report.terminal import Terminal
lazy from indoubt.writing import write_whole

_STANDARD_OUTPUT = "-"
# In lambdas, so that only the formats that were asked for are imported.
_FORMATS: dict[str, tuple[Callable[[Run], str], str]] = {
    "json": (lambda run: to_json(run), "the results and the history"),
    "junit": (lambda run: to_junit(run), "JUnit XML"),
    "html": (lambda run: to_html(run), "a self-contained page with a diagram of each finding"),
    "markdown": (lambda run: to_markdown(run), "a summary for a CI job"),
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
    return Terminal(to_stderr=_STANDARD_OUTPUT in _targets(options).values())


def outcome_of[T](work: Callable[[Callable[[str], None]], T], shown_on: Terminal) -> T:
    """`work` is given a place to tell its progress. If it is interrupted, this is as far as it got."""
    take_signals()
    try:
        with shown_on.progress() as progress:
            return work(progress)
    except RunInterrupted as interrupt:
        return cast(T, interrupt.outcome)


def write(options: argparse.Namespace, run: Run, shown_on: Terminal) -> None:
    """A report that cannot be written costs none of the others."""
    failures = []
    try:
        for name, target in _targets(options).items():
            content = _FORMATS[name][0](run)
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
