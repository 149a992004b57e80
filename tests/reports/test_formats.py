"""JUnit, Markdown and text say the same as the exit status, whatever a service wrote."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from driving import broken_shop, indoubt
from indoubt.report import text
from indoubt.report.html import to_html
from indoubt.report.junit import to_junit
from indoubt.report.markdown import to_markdown
from reports.runs import MARKUP, REASON, accepted, hostile, skipped


def marks(xml):
    cases = ElementTree.fromstring(xml.encode()).iter("testcase")
    return {case.get("name"): next((mark for mark in case if mark.tag != "system-out"), None) for case in cases}


def tags(xml):
    return [None if mark is None else mark.tag for mark in marks(xml).values()]


def tokens(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    return [token for block in blocks for token in (block, *(block.children or ()))]


def test_junit_has_a_failure_for_a_finding_and_an_error_for_a_doubt(broken):
    xml = to_junit(broken)
    assert tags(xml) == ["failure", "failure", None, None, "error"]
    failure = marks(xml)["retry-unknown"]
    assert failure.get("type") == "duplicate"
    assert "charged twice" in failure.get("message")
    assert "--only retry-unknown" in failure.text
    suite = ElementTree.fromstring(xml).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["5", "2", "1", "0"]


def test_a_required_skip_is_an_error(broken):
    assert tags(to_junit(skipped(broken, ["retry-unknown"]))) == ["skipped", "error", "skipped", "skipped", "skipped"]


def test_a_run_that_judged_nothing_is_not_green(broken):
    assert tags(to_junit(skipped(broken))) == ["skipped"] * 5 + ["error"]
    assert tags(to_junit(replace(broken, results=[]))) == ["error"]


def test_a_stopped_control_run_is_in_every_report(tmp_path):
    config = broken_shop(tmp_path, ('"POST /charges"', '"POST /charges/nowhere/at/all"'))
    done = indoubt("run", config, "--junit=j.xml", "--html=r.html", "--markdown=s.md", cwd=tmp_path)
    assert done.returncode == 3, done.stderr
    xml = (tmp_path / "j.xml").read_text()
    assert set(tags(xml)) == {"error"}
    assert "before any fault" in marks(xml)["control run"].text
    for name in ("r.html", "s.md"):
        assert "Stopped in the control run" in (tmp_path / name).read_text()


def test_known_is_skipped_in_junit_with_its_reason(broken):
    xml = to_junit(accepted(broken))
    assert tags(xml) == ["skipped", "skipped", None, None, "skipped"]
    assert all(REASON in mark.get("message") for mark in marks(xml).values() if mark is not None)


@pytest.mark.parametrize("render", [to_junit, to_markdown, to_html, lambda run: text.plain(text.whole(run))])
def test_known_is_never_counted_as_a_pass(broken, render):
    report = render(accepted(broken))
    assert "2 passed, 3 known" in report
    assert report.count(REASON) >= 6  # beside each verdict, and in each explanation
    assert "no longer reproduces" in report
    assert "FAIL" not in report


def test_a_new_finding_beside_a_known_one_still_fails(broken):
    old, new = broken.results[0].findings[0], broken.results[1].findings[0]
    broken.results = [replace(broken.results[1], findings=(replace(old, known=REASON), new))]
    failure = marks(to_junit(broken))["retry-unknown"]
    assert (failure.tag, failure.get("type")) == ("failure", "duplicate")
    assert "KNOWN retry-unknown (charge): guessed" in failure.text


def test_hostile_text_is_text_in_xml(broken):
    xml = to_junit(hostile(broken))
    assert tags(xml) == ["failure", "failure", None, None, "error"]
    message = marks(xml)["retry-unknown"].get("message")
    assert message.startswith(MARKUP)
    assert r"\x00\x1b[2J\u202e\ud800" in message


def test_hostile_text_is_text_in_markdown(broken):
    plain = [token.type for token in tokens(to_markdown(broken))]
    found = tokens(to_markdown(hostile(broken)).encode().decode())
    kinds = [token.type for token in found]
    assert not {"html_inline", "html_block", "link_open", "image"} & set(kinds)
    assert all(kinds.count(kind) == plain.count(kind) for kind in ("td_open", "strong_open"))
    assert kinds.count("heading_open") == plain.count("heading_open")
    assert any(MARKUP in token.content for token in found if token.type == "text")


def test_a_long_summary_fits_in_a_github_job_and_keeps_the_failures(broken):
    broken.results = broken.results[2:4] * 10_000 + broken.results[:2] * 1000
    markdown = to_markdown(broken)
    assert len(markdown.encode()) < 2**20
    assert "| ❌ fail | retry-unknown |" in markdown
    assert "does not fit" in markdown
