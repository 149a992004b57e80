"""Progress and results on a terminal, or as plain lines in a log."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from indoubt.judge.results import Result, Run
from indoubt.report import text
from indoubt.wording import printable

_COMMAND = re.compile("indoubt (run|replay|explore) ")


class Terminal:
    def __init__(self, *, to_stderr: bool = False) -> None:
        self._console = Console(stderr=to_stderr, soft_wrap=True, highlight=False, emoji=False, markup=False)

    def say(self, line: str = "", style: str = "") -> None:
        self.show([[(line, style)]])

    def show(self, lines: Iterable[text.Styled]) -> None:
        for line in lines:
            styled = Text.assemble(*line)
            styled.rstrip()
            if self._console.color_system:
                self._print_wrapped(styled)
            else:  # rich takes seconds to lay out the findings of a large run, and a log gains nothing by it
                print(styled.plain, file=self._console.file)
        self._console.file.flush()

    def _print_wrapped(self, line: Text) -> None:
        """At words, under the line's own indent. A command stays whole, so that it can be copied."""
        indent = len(line) - len(line.plain.lstrip())
        if len(line) <= self._console.width or not self._console.is_terminal or _COMMAND.search(line.plain):
            self._console.print(line)
            return
        for number, piece in enumerate(line[indent:].wrap(self._console, max(20, self._console.width - indent - 4))):
            self._console.print(Text(" " * (indent + 4 * bool(number))) + piece)

    def report(self, run: Run) -> None:
        self.show(text.whole(run))

    def explain(self, run: Run, result: Result) -> None:
        self.show(text.explanation(result, run.history))

    def compare(self, runs: dict[str, Run]) -> None:
        """The verdicts of several runs of the same scenarios, side by side."""
        self.say(" " * 26 + "".join(f"{name:28}" for name in runs), "bold")
        for row in zip(*(run.results for run in runs.values()), strict=True):
            cells = [
                (
                    f"{' '.join([result.verdict, *(one.kind for one in result.findings[:1])]):28}",
                    text.COLOURS[result.verdict],
                )
                for result in row
            ]
            self.show([[(f"  {row[0].scenario:24}", ""), *cells]])

    @contextmanager
    def progress(self) -> Iterator[Callable[[str], None]]:
        began = time.monotonic()

        def stamped(message: str) -> str:
            return f"[{time.monotonic() - began:5.1f}s] {printable(message)}"

        errors = Console(stderr=True)
        if errors.is_interactive and sys.stderr.isatty():
            with errors.status("") as status:
                yield lambda message: status.update(Text(stamped(message)))
        else:
            yield lambda message: print(stamped(message), file=sys.stderr, flush=True)
