"""A run's results in the shapes that the tests compare."""

import indoubt
from indoubt.history.events import Began

CRASH, RETRY, SAME, NEW, RESOLVE = FIVE = (
    "crash-before-ack",
    "retry-unknown",
    "same-key-same-payload",
    "same-key-new-payload",
    "resolve-unknown",
)
ONCE = "new-key-same-object"


def verdicts(run):
    return {result.scenario: str(result.verdict) for result in run.results}


def non_passes(run):
    return {scenario: verdict for scenario, verdict in verdicts(run).items() if verdict != "pass"}


def result_of(run, scenario):
    return next(result for result in run.results if result.scenario == scenario)


def catches(run, scenario):
    """Each finding as "kind: experiment case"."""
    return [f"{finding.kind}: {_experiment(run, finding)}" for finding in result_of(run, scenario).findings]


def explain(run):
    lines = [run.stopped, run.stopped_detail]
    for result in run.results:
        lines += [f"{result.scenario} {result.verdict} {result.reason} {result.detail}"]
        lines += [f"  {one.kind}: {_experiment(run, one)}: {one.message}" for one in result.findings]
    return "\n".join(filter(None, lines))


def _experiment(run, finding):
    began = next(indoubt.only(Began, run.history.of_action(finding.action)))
    return f"{began.experiment} {began.case}".strip()
