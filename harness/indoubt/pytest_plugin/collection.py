"""A config as a test file: one test for each scenario and operation. The selected ones share one run."""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from indoubt.api import run, select
from indoubt.config.load import load_config
from indoubt.errors import ConfigError
from indoubt.judge.results import Result, Run
from indoubt.pytest_plugin import worker_number
from indoubt.pytest_plugin.grouping import placements
from indoubt.report import text
from indoubt.vocabulary import Verdict
from indoubt.wording import printable
from indoubt.writing import write_whole
lazy from indoubt.report.html import to_html
lazy from indoubt.report.saved import to_json


class IndoubtWarning(UserWarning):
    """A known finding no longer reproduces, or a report could not be written."""


class ConfigFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.loaded = load_config(Path(os.path.relpath(self.path)))
            pairs = select(self.loaded)
            placed = placements(self.loaded, [subject.name for _, subject in pairs], self.config, self.nodeid)
        except ConfigError as error:
            raise self.CollectError(printable(str(error))) from None
        self._runs: dict[int, Run | ConfigError] = {}
        self.test_count = len(pairs)
        for (scenario, subject), (share, group) in zip(pairs, placed, strict=True):
            # No brackets or `::`, which pytest reads as parts of an id: `--lf` would not find the test again.
            name = f"{scenario.id}:" + re.sub(r"[^\w.-]", "_", subject.name)
            item = ScenarioTest.from_parent(self, name=name, scenario=scenario.id, subject=subject.name, share=share)
            if self.config.pluginmanager.has_plugin("xdist"):
                item.add_marker(pytest.mark.xdist_group(group))
            yield item

    def run_for(self, test: ScenarioTest) -> Run:
        """The first test of a share runs it for all of them."""
        if test.share not in self._runs:
            try:
                self._runs[test.share] = self._run(test.share)
            except ConfigError as error:
                self._runs[test.share] = error
        finished = self._runs[test.share]
        if isinstance(finished, ConfigError):
            pytest.fail(printable(str(finished)), pytrace=False)
        return finished

    def _run(self, share: int) -> Run:
        tests = (item for item in self.session.items if isinstance(item, ScenarioTest) and item.parent is self)
        finished = run(
            self.loaded,
            only=[f"{test.scenario}:{test.subject}" for test in tests if test.share == share],
            isolate=self.config.getoption("indoubt_isolate"),
            strict=self.config.getoption("indoubt_strict"),
            worker=worker_number(self.config),
        )
        if folder := self.config.getoption("indoubt_reports"):
            stem = re.sub(r"[^\w-]+", "-", self.nodeid.removesuffix(".toml")).strip("-") + (
                f"-{share}" if share else ""
            )
            _write_reports(finished, self.config.invocation_params.dir / folder, stem)
        return finished


class ScenarioTest(pytest.Item):
    parent: ConfigFile

    def __init__(self, *, scenario: str, subject: str, share: int, **node: Any) -> None:
        super().__init__(**node)
        self.scenario, self.subject, self.share = scenario, subject, share

    def runtest(self) -> None:
        finished = self.parent.run_for(self)
        result = next(one for one in finished.results if (one.scenario, one.subject) == (self.scenario, self.subject))
        if notes := [*result.notes, *finished.notes]:
            self.add_report_section("call", "indoubt notes", printable("\n".join(notes)))
        for stale in result.stale:
            try:
                warnings.warn_explicit(printable(stale), IndoubtWarning, str(self.path), 0)
            except IndoubtWarning:  # under `-W error`
                raise pytest.fail.Exception(printable(stale), pytrace=False) from None
        all_skipped = all(one.verdict is Verdict.SKIPPED for one in finished.results)
        if result.verdict is Verdict.SKIPPED and not (finished.stopped and all_skipped):
            self._skip(finished, result)
        elif result.verdict is not Verdict.PASS:
            self._fail(finished, result)

    def _skip(self, finished: Run, result: Result) -> None:
        reason = text.gist(finished, result)
        skipped = [one for one in finished.results if one.verdict is Verdict.SKIPPED]
        if finished.wrongly_skipped(result):
            pytest.fail(f"skipped: {reason}", pytrace=False)
        if len(skipped) == self.parent.test_count:
            pytest.fail(f"every scenario was skipped, so nothing was checked. {reason}", pytrace=False)
        raise pytest.skip.Exception(reason, _use_item_location=True)

    def _fail(self, finished: Run, result: Result) -> None:
        if result.known:
            pytest.xfail(f"known {result.verdict}: {printable(result.known)}")
        # pytest's short summary shows the first line.
        if new := [finding for finding in result.findings if not finding.known]:
            summary = f"{new[0].kind}: {new[0].message}"
        else:
            summary = f"inconclusive: {finished.stopped or result.reason}"
        lines = text.stop(finished) if finished.stopped else text.explanation(result, finished.history)
        pytest.fail(f"{printable(summary)}\n\n{text.plain(lines)}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _write_reports(finished: Run, folder: Path, stem: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / f"{stem}.html", to_html(finished))
        write_whole(folder / f"{stem}.json", to_json(finished))
    except OSError as error:  # the verdicts still stand
        warnings.warn(f"--indoubt-reports {folder}: {error.strerror}", IndoubtWarning, stacklevel=1)
