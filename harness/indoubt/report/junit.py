"""JUnit XML: one test case for each scenario and subject. It is green only if the run's exit status is 0."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from indoubt.judge.results import Result, Run
from indoubt.report import text
from indoubt.vocabulary import Verdict
from indoubt.wording import printable

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def to_junit(run: Run) -> str:
    root = Element("testsuites", name="indoubt")
    suite = SubElement(root, "testsuite", name=printable(run.config))
    if run.stopped:
        _mark(_case(suite, "control run", "indoubt"), "error", "stopped", run.stopped, text.plain(text.stop(run)))
    for result in run.results:
        _judge(_case(suite, result.scenario, result.subject), run, result)
    if run.exit_status and suite.find("*/failure") is None and suite.find("*/error") is None:
        _mark(_case(suite, "any check ran", "indoubt"), "error", "nothing judged", text.headline(run))
    totals = {"tests": str(len(suite)), "time": f"{run.seconds:.3f}"}
    totals |= {name: str(len(suite.findall(f"*/{tag}"))) for name, tag in _COUNTS.items()}
    root.attrib |= totals
    suite.attrib |= totals
    SubElement(suite, "system-out").text = printable("\n".join([text.headline(run), *run.notes]))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _judge(case: Element, run: Run, result: Result) -> None:
    explanation = text.plain(text.explanation(result, run.history))
    if result.known:
        _mark(case, "skipped", text.KNOWN, f"known {text.gist(run, result)}", explanation)
    elif result.verdict is Verdict.FAIL:
        new = [finding for finding in result.findings if not finding.known]
        kinds = ", ".join(finding.kind for finding in new)
        _mark(case, "failure", kinds, " ".join(finding.message for finding in new), explanation)
    elif result.verdict is Verdict.INCONCLUSIVE:
        _mark(case, "error", result.verdict, result.reason, explanation)
    elif result.verdict is Verdict.SKIPPED:
        _mark(case, "error" if run.wrongly_skipped(result) else "skipped", result.verdict, text.gist(run, result))
    said = [text.gist(run, result)] if result.verdict is Verdict.PASS else []
    if said or result.notes:
        SubElement(case, "system-out").text = printable("\n".join([*said, *result.notes]))


def _case(suite: Element, scenario: str, subject: str) -> Element:
    return SubElement(suite, "testcase", classname=printable(subject), name=printable(scenario))


def _mark(case: Element, tag: str, kind: str, message: str, body: str = "") -> None:
    # Some readers show only the attribute, and some only the body.
    SubElement(case, tag, type=printable(kind), message=printable(message)).text = printable(body or message)
