"""A summary for a CI job or a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator
from textwrap import dedent

from indoubt.judge.results import UNFINISHED, Result, Run
from indoubt.report import text
from indoubt.report.narration import code_spans, experiment_of
from indoubt.vocabulary import Verdict
from indoubt.wording import printable, quoted

_BYTES_A_PART = 300_000  # there are three parts, and GitHub drops a job summary of over 1 MiB
_LONGEST_SENTENCE = 1000
_LONGEST_BLOCK = 20_000
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.")
# Most urgent first, which is the order in which results are kept when not all fit.
_SIGNS = {Verdict.FAIL: "❌", Verdict.INCONCLUSIVE: "⚠️", text.KNOWN: "📌", Verdict.SKIPPED: "⏭️", Verdict.PASS: "✅"}


def to_markdown(run: Run) -> str:
    parts = [
        f"## indoubt: {text.headline(run)}\n\n",
        f"{_words(run.config)}: exit status {run.exit_status}, {text.cost(run)}\n\n",
    ]
    urgent = sorted(run.results, key=lambda result: list(_SIGNS).index(text.standing(result)))
    if run.stopped:
        parts.append(_doubt("Stopped in the control run, before any fault", run.stopped, run.stopped_detail))
    if run.results:
        rows = [_row(run, result) for result in run.results]
        if sum(len(row.encode()) for row in rows) > _BYTES_A_PART:
            rows = list(_fitting(_row(run, result) for result in urgent))
        parts += ["| verdict | check | operation | |\n| --- | --- | --- | --- |\n", *rows, "\n"]
    if not run.stopped:
        parts += _fitting(section for result in urgent for section in _sections(run, result))
    if remarks := text.remarks(run):
        parts += ["### Notes\n\n", *_fitting(f"- {_words(remark)}\n" for remark in remarks)]
    return "".join(parts).rstrip() + "\n"


def _row(run: Run, result: Result) -> str:
    standing = text.standing(result)
    cells = map(_words, (result.scenario, result.subject, text.outline(run, result)))
    return f"| {_SIGNS[standing]} {standing} | {' | '.join(cells)} |\n"


def _sections(run: Run, result: Result) -> Iterator[str]:
    title = _words(text.title(result))
    for finding in result.findings:
        proof = "\n".join("".join(piece for piece, _ in line) for line in text.proof(finding, run.history))
        yield (
            f"### {_SIGNS[text.finding_standing(finding)]} {title}: {_words(finding.kind)}\n\n"
            f"{_words(finding.message)}\n\n{_accepted(finding.known)}"
            f"**Experiment:** {_words(experiment_of(finding.action, run.history))}\n\n{_block(dedent(proof))}"
            f"**Usual fix:** {_words(finding.fix)}\n\n{_block(result.repeat)}"
        )
    if result.verdict is Verdict.INCONCLUSIVE and result.reason != UNFINISHED:
        heading = f"{_SIGNS[text.standing(result)]} {title}: inconclusive"
        yield _doubt(heading, result.reason, result.detail) + _accepted(result.known)


def _doubt(heading: str, reason: str, detail: str) -> str:
    return f"### {heading}\n\n{_words(reason)}\n\n{_block(detail)}"


def _accepted(known: str) -> str:
    return f"**Known, and accepted in the config:** {_words(known)}\n\n" if known else ""


def _fitting(pieces: Iterable[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        size += len(piece.encode())
        if size > _BYTES_A_PART:
            yield "\n*The rest does not fit in a summary. It is in the HTML report.*\n\n"
            return
        yield piece


def _words(sentence: str) -> str:
    """One line in which nothing is markup but our own `code`."""
    return "".join(
        f"`{piece}`" if is_code and "|" not in piece else _MARKUP.sub(r"\\\g<0>", piece)
        for piece, is_code in code_spans(quoted(sentence, _LONGEST_SENTENCE))
    )


def _block(content: str) -> str:
    content = printable(content if len(content) <= _LONGEST_BLOCK else "..." + content[-_LONGEST_BLOCK:])
    fence = "`" * max((len(run) + 1 for run in re.findall("`{3,}", content)), default=3)
    return f"{fence}text\n{content}\n{fence}\n\n" if content else ""
