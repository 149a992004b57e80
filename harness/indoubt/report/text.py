"""Results as styled lines of text. The terminal shows the styles; everything else uses the plain words."""

from collections import Counter
from collections.abc import Iterator

from indoubt.history.log import History
from indoubt.judge.results import Result, Run
from indoubt.report.narration import evidence, experiment_of, printable
from indoubt.vocabulary import FIVE_CHECKS, Verdict

Styled = list[tuple[str, str]]  # one line: pieces of text, each with a style

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow", Verdict.SKIPPED: "dim"}


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def headline(run: Run) -> str:
    counts = Counter(result.verdict for result in run.results)
    words = {Verdict.PASS: "passed", Verdict.FAIL: "failed"}
    tally = ", ".join(f"{counts[verdict]} {words.get(verdict, verdict)}" for verdict in Verdict if counts[verdict])
    return f"{run.checks_run} of {len(FIVE_CHECKS)} checks ran: {tally or 'nothing was selected'}"


def gist(run: Run, result: Result) -> str:
    """What stands beside a verdict."""
    if result.verdict is Verdict.PASS:
        return f"{plural(result.experiments, 'experiment')}, watched {result.watched:.1f} s after the last step"
    if result.verdict is Verdict.SKIPPED:
        return printable(result.reason) + (" It is required." if run.wrongly_skipped(result) else "")
    return ", ".join(finding.kind for finding in result.findings)


def remarks(run: Run) -> list[str]:
    own = (f"{result.scenario} ({result.subject}): {note}" for result in run.results for note in result.notes)
    return [printable(note) for note in (*own, *run.notes)]


def summary(run: Run) -> Iterator[Styled]:
    yield [(headline(run), "bold"), (f" ({plural(run.service_starts, 'service start')}, {run.seconds:.1f} s)", "dim")]
    scenario_width = max((len(result.scenario) for result in run.results), default=0)
    subject_width = max((len(result.subject) for result in run.results), default=0)
    for result in run.results:
        name = f"{result.scenario:{scenario_width}}  {printable(result.subject):{subject_width}}"
        yield [(f"  {result.verdict:12}", COLOURS[result.verdict]), (f"  {name}  ", ""), (gist(run, result), "dim")]


def explanation(result: Result, history: History) -> Iterator[Styled]:
    """Why a result is a failure, or inconclusive."""
    title = f"{result.scenario} ({printable(result.subject)})"
    for finding in result.findings:
        yield [(f"FAIL {title}: {finding.kind}", "bold red")]
        yield [(f"  {printable(finding.message)}", "bold")]
        yield [(f"  Experiment: {printable(experiment_of(finding.action, history))}", "dim")]
        yield []
        for line in evidence(finding, history):
            style = "red" if line.who == "ledger" else ""
            yield [(f"    {line.at:6.2f}s  {line.who:8}", "dim"), (line.text, style)]
        yield []
        yield [("  Usual fix: ", "bold"), (finding.fix, "")]
        yield [("  Repeat:    ", "bold"), (printable(result.repeat), "")]
        yield []
    if result.verdict is Verdict.INCONCLUSIVE:
        yield from _doubt(f"INCONCLUSIVE {title}", result.reason, result.detail)


def stop(run: Run) -> Iterator[Styled]:
    return _doubt(
        f"STOPPED in the control run of {printable(run.config)}, before any fault", run.stopped, run.stopped_detail
    )


def whole(run: Run) -> Iterator[Styled]:
    if run.stopped:
        yield from stop(run)
    else:
        for result in run.results:
            yield from explanation(result, run.history)
    yield from summary(run)
    for remark in remarks(run):
        yield [(f"  note: {remark}", "dim")]


def plain(lines: Iterator[Styled]) -> str:
    return "\n".join("".join(text for text, _ in line).rstrip() for line in lines).strip()


def _doubt(title: str, reason: str, detail: str) -> Iterator[Styled]:
    yield [(title, "bold yellow")]
    yield [(f"  {printable(reason)}", "bold")]
    for line in printable(detail).splitlines():
        yield [("    | ", "dim"), (line, "")]  # the bar keeps a CI runner from reading a service's line as a command
    yield []
