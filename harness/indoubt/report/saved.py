"""The JSON form of a run: the results for programs, and the history from which they can be reported again."""

import json
from dataclasses import asdict
from typing import Any

from indoubt.history.log import History
from indoubt.judge.results import Finding, Run
from indoubt.report.narration import evidence, experiment_of

FORMAT = 1


def to_json(run: Run) -> str:
    document = {
        "format": FORMAT,
        "config": run.config,
        "service_starts": run.service_starts,
        "seconds": run.seconds,
        "checks_run": run.checks_run,
        "exit_status": run.exit_status,
        "required": run.required,
        "notes": run.notes,
        "stopped": run.stopped,
        "stopped_detail": run.stopped_detail,
        "results": [
            asdict(result) | {"findings": [_finding(finding, run.history) for finding in result.findings]}
            for result in run.results
        ],
        "history": [asdict(event) for event in run.history.events],
    }
    return json.dumps(document) + "\n"


def _finding(finding: Finding, history: History) -> dict[str, Any]:
    told = [line._asdict() for line in evidence(finding, history)]
    return asdict(finding) | {"experiment": experiment_of(finding.action, history), "events": told}
