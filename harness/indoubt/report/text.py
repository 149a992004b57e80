"""Results as styled lines of text. The terminal shows the styles; everything else uses the plain words."""

from collections import Counter
from collections.abc import Iterator

from indoubt.history.log import History
from indoubt.judge.results import UNFINISHED, Finding, Result, Run
from indoubt.report.narration import evidence, experiment_of
from indoubt.vocabulary import FIVE_CHECKS, Verdict
from indoubt.wording import plural, printable

Styled = list[tuple[str, str]]  # one line: pieces of text, each with a style

KNOWN = "known"
COLOURS: dict[str, str] = {
    Verdict.PASS: "green",
    Verdict.FAIL: "red",
    Verdict.INCONCLUSIVE: "yellow",
    KNOWN: "magenta",
    Verdict.SKIPPED: "dim",
}


def standing(result: Result) -> str:
    """Its verdict, or "known" where the config accepts it."""
    return KNOWN if result.known else result.verdict


def finding_standing(finding: Finding) -> str:
    return KNOWN if finding.known else Verdict.FAIL


def title(result: Result) -> str:
    return printable(f"{result.scenario} ({result.subject})")


def cost(run: Run) -> str:
    starts = f"{plural(run.service_starts, 'service start')}, " if run.service_starts else ""
    return f"{starts}{run.seconds:.1f} s"


def headline(run: Run) -> str:
    counts = Counter(map(standing, run.results))
    words: dict[str, str] = {Verdict.PASS: "passed", Verdict.FAIL: "failed"}
    tally = ", ".join(f"{counts[one]} {words.get(one, one)}" for one in COLOURS if counts[one])
    if run.interrupted:
        return f"Interrupted: {tally or 'nothing was judged'}"
    if run.history.is_of_command:
        tried = plural(sum(result.experiments for result in run.results), "experiment")
        return "Nothing was judged" if run.stopped else f"{tried} on the command: {tally}"
    if {result.scenario for result in run.results} in ({"explore"}, {"replay"}):
        return f"{run.results[0].scenario}: {tally}"
    others = any(result.scenario not in FIVE_CHECKS for result in run.results)
    more = f"; {plural(len(run.results), 'result')} in all" if others else ""
    return f"{run.checks_run} of {len(FIVE_CHECKS)} checks ran{more}: {tally or 'nothing was selected'}"


def gist(run: Run, result: Result) -> str:
    """What stands beside a verdict."""
    if result.verdict is Verdict.PASS and run.history.is_of_command:
        return plural(result.experiments, "experiment")
    if result.verdict is Verdict.PASS:
        return f"{plural(result.experiments, 'experiment')}, watched {result.watched:.1f} s"
    if result.verdict is Verdict.SKIPPED:
        return printable(result.reason) + (
            " It is required by `require` or `--strict`." if run.wrongly_skipped(result) else ""
        )
    if result.known:
        return printable(f"{', '.join(finding.kind for finding in result.findings) or result.verdict}: {result.known}")
    return ", ".join(finding.kind + " (known)" * bool(finding.known) for finding in result.findings)


def outline(run: Run, result: Result) -> str:
    """The gist, for a table that may be read without the explanations."""
    return gist(run, result) or printable(result.reason)


def remarks(run: Run) -> list[str]:
    own = (f"{title(result)}: {note}" for result in run.results for note in result.notes)
    return [printable(note) for note in (*own, *run.notes)]


def summary(run: Run) -> Iterator[Styled]:
    yield [(headline(run), "bold"), (f" ({cost(run)})", "dim")]
    scenario_width = max((len(result.scenario) for result in run.results), default=0)
    subject_width = max((len(result.subject) for result in run.results), default=0)
    for result in run.results:
        name = f"{result.scenario:{scenario_width}}  {printable(result.subject):{subject_width}}"
        word = standing(result)
        yield [(f"  {word:12}", COLOURS[word]), (f"  {name}  ", ""), (outline(run, result), "dim")]


def explanation(result: Result, history: History) -> Iterator[Styled]:
    """Why a result is a failure, or inconclusive."""
    for finding in result.findings:
        word = finding_standing(finding)
        yield [(f"{word.upper()} {title(result)}: {finding.kind}", f"bold {COLOURS[word]}")]
        yield [(f"  {printable(finding.message)}", "bold")]
        yield from _accepted(finding.known)
        yield [(f"  Experiment: {printable(experiment_of(finding.action, history))}", "dim")]
        yield []
        yield from proof(finding, history)
        yield []
        yield [("  Usual fix: ", "bold"), (printable(finding.fix), "")]
        if result.repeat:
            yield [("  Repeat:    ", "bold"), (printable(result.repeat), "")]
        yield []
    if result.verdict is Verdict.INCONCLUSIVE:
        heading = f"KNOWN {title(result)}: inconclusive" if result.known else f"INCONCLUSIVE {title(result)}"
        yield from _doubt(heading, result.reason, result.detail, result.known)


def proof(finding: Finding, history: History) -> Iterator[Styled]:
    for line in evidence(finding, history):
        yield [(f"    {line.at:6.2f}s  {line.who:8}", "dim"), (line.text, "red" if line.who == "ledger" else "")]


def stop(run: Run) -> Iterator[Styled]:
    if run.history.is_of_command:
        return _doubt("STOPPED in a clean run of the command, before any fault", run.stopped, run.stopped_detail)
    return _doubt(
        f"STOPPED in the control run of {printable(run.config)}, before any fault", run.stopped, run.stopped_detail
    )


def whole(run: Run) -> Iterator[Styled]:
    if run.stopped:
        yield from stop(run)
    else:
        for result in run.results:
            if result.findings or result.reason != UNFINISHED:  # of which the summary says all
                yield from explanation(result, run.history)
    yield from summary(run)
    for remark in remarks(run):
        yield [(f"  note: {remark}", "dim")]


def plain(lines: Iterator[Styled]) -> str:
    return "\n".join("".join(text for text, _ in line).rstrip() for line in lines).strip()


def _accepted(known: str) -> Iterator[Styled]:
    if known:
        yield [(f"  Accepted in the config: {printable(known)}", COLOURS[KNOWN])]


def _doubt(heading: str, reason: str, detail: str, known: str = "") -> Iterator[Styled]:
    yield [(heading, f"bold {COLOURS[KNOWN if known else Verdict.INCONCLUSIVE]}")]
    yield [(f"  {printable(reason)}", "bold")]
    yield from _accepted(known)
    for line in printable(detail).splitlines():
        yield [("    | ", "dim"), (line, "")]  # the bar keeps a CI runner from reading a service's line as a command
    yield []
