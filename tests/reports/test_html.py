"""The HTML report in headless Chromium."""

import re

import pytest

from driving import broken_shop, edit, indoubt
from indoubt.report.html import to_html
from indoubt.vocabulary import FIVE_CHECKS
from reports.runs import MARKUP, REASON, accepted, hostile, skipped

UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from a file, and in the end requires that it asked for nothing else."""
    pages, requests = [], []

    def show(html, width=1200, **options):
        file = tmp_path / "shown.html"
        file.write_text(html, encoding="utf-8")
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert len(requests) == len(pages)


def test_it_leads_with_the_five_checks_and_each_links_to_its_explanation(show, broken):
    broken.results = broken.results[:0:-1]
    page = show(to_html(broken))
    assert page.locator("h3").all_inner_texts() == list(FIVE_CHECKS)
    assert page.locator("#checks .badge").all_inner_texts() == ["not run", "fail", "pass", "pass", "inconclusive"]
    for check, link in zip(FIVE_CHECKS[1:], page.locator("#checks a").all(), strict=True):
        assert check in page.locator(link.get_attribute("href")).inner_text()


def test_a_finding_shows_the_kill_the_lost_ack_and_its_twin(show, broken):
    applied, never = show(to_html(broken)).locator(".finding").nth(1).locator("figure").all()
    assert applied.locator(".lane").all_text_contents() == ["caller", "service", "provider"]
    assert "2 charges" in applied.locator("figcaption").inner_text()
    assert applied.locator(".kill.evidence").count() == applied.locator(".lost-ack.evidence .cross").count() == 1
    assert "charge #2" in applied.locator(".crux").text_content()
    assert applied.locator(".evidence, .crux").count() == len(broken.results[1].findings[0].evidence)
    assert never.locator(".lost-call").count() >= 1
    assert never.locator(".evidence, .crux").count() == 0

    left, right = (figure.locator(".kill svg rect").bounding_box() for figure in (applied, never))
    assert left["y"] == right["y"]
    assert left["x"] < never.bounding_box()["x"] < right["x"]


def test_the_ledger_the_log_and_a_pass_unfold_without_script(show, broken):
    page = show(to_html(broken), java_script_enabled=False)
    finding = page.locator(".finding").nth(1)
    for part, words in ((finding.locator(".ledger"), "pi_"), (finding.locator(".log"), "POST /charges")):
        assert words not in part.inner_text()
        part.locator("summary").click()
        assert words in part.inner_text()
    assert finding.locator(".log mark").count() >= 1
    page.locator(".passed summary").first.click()
    assert "The ledger holds 1 charge" in page.locator(".passed").first.inner_text()


def test_known_and_skipped_are_explained(show, broken):
    page = show(to_html(accepted(broken)))
    assert page.locator("#checks .badge").all_inner_texts() == ["known", "known", "pass", "pass", "known"]
    assert [REASON in words for words in page.locator(".accepted").all_inner_texts()] == [True] * 3
    page = show(to_html(skipped(broken, ["retry-unknown"])))
    assert "It needs status. It is required by require or --strict." in page.locator("#result-2").inner_text()


def test_markup_in_a_real_reply_and_log_is_shown_as_text(show, tmp_path):
    config = broken_shop(tmp_path / "shop", ('{ state = "failed" }', "{ state = '<i>failed</i>' }"))
    service = config.with_name("shop.py")
    service.write_text(re.sub("""(["'])failed\\1""", r"\1<i>failed</i>\1", service.read_text()))
    edit(service, ("\nimport ", f"\nprint({MARKUP!r}, flush=True)\nimport "))
    done = indoubt("run", config, "--only=crash-before-ack", "--html=-")
    assert done.returncode == 1, done.stderr
    page = show(done.stdout)
    assert "<i>failed</i>" in page.locator(".crux .detail").text_content()
    assert MARKUP in page.locator(".log pre").text_content()
    assert page.locator("i, img").count() == 0


def test_hostile_text_is_text_everywhere(show, broken):
    page = show(to_html(hostile(broken)))
    page.evaluate(UNFOLD)
    assert page.locator("img, script, [onerror]").count() == 0
    assert page.locator("h1").count() == 1
    for place in ("header", "#checks", ".message", ".diagram", ".ledger", ".log", ".proof", ".doubt", "#notes"):
        assert MARKUP in page.locator(place).first.text_content(), place
    assert r"\x00\x1b[2J\u202e\ud800" in page.locator(".log").first.inner_text()


@pytest.mark.parametrize("width", [320, 375, 820])
@pytest.mark.parametrize("change", [accepted, hostile])
def test_a_small_screen_does_not_scroll_sideways(show, broken, change, width):
    page = show(to_html(change(broken)), width)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_on_a_phone_twins_stack_and_no_label_is_cut_off(show, broken):
    page = show(to_html(broken), 375)
    first, second = (figure.bounding_box() for figure in page.locator(".finding").first.locator("figure").all())
    assert second["y"] >= first["y"] + first["height"]
    outside = """texts => texts.filter(text => {
        const own = text.getBoundingClientRect(), frame = text.closest('figure').getBoundingClientRect();
        return own.left < frame.left - 2 || own.right > frame.right + 2 || own.bottom > frame.bottom;
    }).map(text => text.textContent)"""
    assert page.locator(".diagram text").evaluate_all(outside) == []


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in channels]
    return sum(weight * one for weight, one in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast_in_both_schemes(show, broken, scheme):
    page = show(to_html(broken), color_scheme=scheme)

    def colours(selector, name):
        return page.locator(selector).evaluate_all(f"all => all.map(one => getComputedStyle(one).{name})")

    card = colours(".card", "backgroundColor")[0]
    assert (luminance(card) < 0.1) == (scheme == "dark")
    labels = ".diagram :is(.title, .detail, .lane)"  # each is outlined in the colour behind it
    pairs = {*zip(colours(labels, "fill"), colours(labels, "stroke"), strict=True)}
    pairs |= {(colour, card) for colour in colours("p, a, td, .badge:not(.fail)", "color")}
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_late_findings_start_closed_and_link_to_their_log(show, broken):
    broken.results = broken.results[:2] * 20
    page = show(to_html(broken))
    assert (page.locator(".finding").count(), page.locator(".finding[open]").count()) == (40, 25)
    page.locator(".finding > summary").last.click()
    page.locator(".finding").last.get_by_role("link").click()
    assert "POST /charges" in page.locator(":target").inner_text()
    assert page.locator(":target").is_visible()
