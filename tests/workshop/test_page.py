"""The page in Chromium, at the size of a small projector."""

import time
from pathlib import Path

import pytest

from indoubt_workshop.course.lesson import lessons
from workshop.hosting import Learner

GO, APPLIED, LOST = "move:go", "move:APPLIED", "move:NEVER_ARRIVED"
BILLED, NOT_BILLED = "move:applied", "move:not_applied"
CRASH = [GO, APPLIED, GO, GO, GO]
ONCE = "Charged once, and the service agrees."

# The moves, the right guess, and before and after the fix: the headline, the service's beliefs and the ledger.
WALKS = {
    "assume-failure": (CRASH, "duplicate", ("Charged twice.", "paid", "$25 $25"), (ONCE, "paid", "$25")),
    "assume-success": (
        [GO, LOST, GO, GO, GO],
        "lost",
        ("Called paid, and never charged.", "paid", ""),
        (ONCE, "paid", "$25"),
    ),
    "random-key": (CRASH, "duplicate", ("Charged twice.", "paid", "$25 $25"), (ONCE, "paid", "$25")),
    "expired-key": (
        [*CRASH, GO],
        "duplicate",
        ("Charged twice.", "paid", "$25 $25"),
        ("Charged once, and honestly unknown.", "unknown", "$25"),
    ),
    "changed-payload": (
        [GO, GO],
        "collapsed",
        ("$90 called paid, $25 charged.", "paid", "$25"),
        ("Charged once, and the change refused.", "paid", "$25"),
    ),
    "email": (
        CRASH,
        "duplicate",
        ("Sent twice.", "sent", "email email"),
        ("Sent once, and honestly unknown.", "unknown", "email"),
    ),
    "replayed-grant": (
        [GO] * 4,
        "duplicate",
        ("Charged twice.", "used", "$25 $25"),
        ("Charged once, and the replay refused.", "used", "$25"),
    ),
    "hammered-settlement": (
        [GO] * 3,
        "unbalanced",
        ("Booked $200, charged $25.", "$200 spent", "$25"),
        (ONCE, "$25 spent", "$25"),
    ),
    "operators-queue": (
        [GO, GO, BILLED, NOT_BILLED, BILLED, GO],
        "duplicate",
        ("2 of 3 orders: charged twice.", "paid paid paid", "$25 $25 $40 $12 $12"),
        ("All 3 orders: charged once, and the service agrees.", "paid paid paid", "$25 $40 $12"),
    ),
}
IN_RED = {name: ["charge #2: 25.00 USD"] for name in WALKS} | {
    "assume-success": ["retry: applied"],
    "changed-payload": ["submit: applied"],
    "email": ['email #2: "Your receipt" to ada@example.com'],
    "hammered-settlement": ["settle: applied"],
    "operators-queue": ["charge #3: 25.00 USD", "charge #5: 12.00 USD"],
}


@pytest.fixture(scope="module")
def window(browser, workshop):
    """One tab for all tests. It must log no error, as a breach of its policy would, and ask no other host."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    complaints = []
    context.on("console", lambda message: complaints.append(message.text))
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("request", lambda request: workshop.host in request.url or complaints.append(request.url))
    page = context.new_page()
    page.goto(workshop.address)
    yield page
    assert not complaints


@pytest.fixture
def learner(window):
    return Learner(window)


def seen(learner):
    beliefs, entries = learner.sides
    return learner.headline, " ".join(beliefs), " ".join(entries)


def fits(learner):
    return learner.page.locator("html, .telling").evaluate_all(
        "all => all.every(e => e.scrollHeight <= e.clientHeight)"
    )


def readable(learner, selector):
    """The texts of those labels of the diagram that are in view, uncovered, and 15 px or more."""
    return learner.page.locator(selector).evaluate_all(
        """all => all.filter(e => {
            const box = e.getBoundingClientRect(), style = getComputedStyle(e);
            const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return e.contains(top) && parseFloat(style.fontSize) * e.currentCSSZoom >= 15;
        }).map(e => e.textContent.replace("…", ""))"""
    )


def running_source(workshop):
    (service,) = workshop.services
    return (Path(service.cwd()) / "service.py").read_text().splitlines()


@pytest.mark.parametrize("name", lessons())
def test_a_lesson_fails_and_its_fix_holds(learner, workshop, name):
    moves, guess, broken, fixed = WALKS[name]
    learner.press(f"open:{name}")
    assert fits(learner)
    learner.press(f"guess:{guess}", *moves)
    assert seen(learner) == broken
    assert "You were right" in learner.texts("#guess")[0]
    assert readable(learner, ".lane") == ["caller", "service", "provider"]
    assert readable(learner, ".crux .title") == IN_RED[name]
    assert learner.texts(".change") == ["$90 accepted"] * (name == "changed-payload")
    assert learner.texts(".turn text") == ["time passes: 25 hours"] * ("day" in lessons()[name].moves)
    before = running_source(workshop)
    assert set(before) >= set(learner.texts("mark")) != set()
    assert fits(learner)

    learner.press("show-fix")
    added, removed = learner.texts("ins"), learner.texts("del")
    assert fits(learner)
    learner.press("apply-fix")
    assert seen(learner) == fixed
    assert not learner.texts(".bad, .crux")
    if name == "changed-payload":
        assert learner.texts(".asked, .refused, .change") == ["$25, $90", "$90", "$90 refused"]
    assert sorted(running_source(workshop) + removed) == sorted(before + added)
    assert fits(learner)


def test_each_move_shows_in_the_diagram_and_on_both_sides(learner, workshop):
    learner.press("open:assume-failure", "guess:right", GO)
    assert learner.texts(".diagram .title") == ["submit", "charge request is held"]
    assert learner.sides == (["sending"], [])
    learner.press(APPLIED)
    assert learner.texts(".diagram .title")[1:] == ["charge request", "charge #1: 25.00 USD", "ack lost"]
    assert learner.sides == (["sending"], ["$25"])
    learner.press(GO)
    assert learner.sides == (["process dead"], ["$25"])
    assert not workshop.services
    learner.press(GO)
    assert learner.sides == (["failed"], ["$25"])
    learner.press(GO)
    assert "The run says otherwise" in learner.texts("#guess")[0]


def test_the_other_world_defeats_both_luck_and_the_first_fix(learner):
    learner.press("open:assume-failure", "guess:right", GO, LOST, GO, GO, GO)
    assert learner.headline == ONCE
    assert not learner.texts("#guess")
    learner.press("other-world")
    assert learner.headline == "Charged twice."
    learner.press("show-fix", "apply-fix", "other-world")
    assert learner.headline == "Called paid, and never charged."


def test_a_wrong_verdict_costs_money_even_with_the_fix(learner):
    learner.press("open:operators-queue", "guess:right", GO, GO, NOT_BILLED, BILLED)
    assert learner.texts(".diagram .title")[-2:] == ["operator: billed (order-2)", "service records: not billed"]
    learner.press(NOT_BILLED, GO, "show-fix", "apply-fix")
    assert learner.headline == "2 of 3 orders: charged twice.\n1 of 3 orders: called paid, and never charged."
    assert learner.texts(".sides :is(.bad, .extra)") == ["$25", "paid", "nothing", "$12"]
    assert readable(learner, ".crux .title") == ["charge #3: 25.00 USD", "retry: applied", "charge #4: 12.00 USD"]
    assert fits(learner)
    learner.press("step-again", GO)
    assert learner.sides == (["unknown"] * 3, ["$25", "$12"])


def test_the_keyboard_is_enough(learner):
    learner.press("open:assume-failure")
    for key in ["ArrowDown", *["Enter"] * 6]:
        learner.page.keyboard.press(key)
        learner.wait()
    assert "You were right" in learner.texts("#guess")[0]
    assert "Charged twice." in learner.texts("[role=status]")[0]
    for key in ["Shift+Tab", "Space"]:
        learner.page.keyboard.press(key)
        learner.wait()
    assert learner.texts("h1") == ["9 The operator's queue"]


def test_a_reload_and_a_double_click_lose_and_skip_nothing(learner):
    learner.press("open:assume-failure", "guess:right", GO)
    learner.page.reload()
    began = time.time()
    # Each lands after the next button is there. A slow double click is one only by the browser's count.
    for after, count, move in [
        (0, 1, "Kill"),
        (0.15, 1, "Kill"),
        (0.4, 1, "Kill"),
        (0.7, 2, "Kill"),
        (0.8, 1, "Restart"),
    ]:
        learner.click(began + after, count)
        assert learner.move == move


def test_a_second_tab_follows_and_a_stale_one_does_no_harm(learner, workshop, browser):
    learner.press("open:assume-failure", "guess:right")
    with learner.page.context.new_page() as tab, browser.new_page() as elsewhere:
        tab.goto(workshop.address)
        elsewhere.goto(workshop.address)
        stale = Learner(elsewhere)
        stale.wait()
        Learner(tab).press(GO, APPLIED)
        learner.page.wait_for_selector(".entry")
        stale.press(GO)
        assert "another tab" in stale.texts("#notice")[0]
        assert stale.move == learner.move == "Kill"


def test_a_services_markup_is_shown_as_text(learner, workshop):
    markup = "<img src=x><b>\\x1b"
    learner.press("open:email")
    file = Path(workshop.services[0].cwd()) / "service.py"
    original = file.read_text()
    file.write_text(original.replace('mail["state"]}', f'"{markup}"}}').replace("is stable.", markup))
    try:
        learner.press("open:email", "guess:right")
        assert markup in learner.texts(".code")[0]
        learner.press(GO)
    finally:
        file.write_text(original)
    assert learner.sides[0] == [markup]
    assert not learner.texts("img")


def test_a_service_that_dies_by_itself_gives_no_result(learner, workshop):
    learner.press("open:assume-failure", "guess:right")
    workshop.services[0].kill()
    learner.press(GO)
    assert learner.phase == "trouble"
    assert "did not land" in learner.texts(".telling")[0]
    learner.press("open:changed-payload", "guess:refused", GO)
    assert learner.sides == (["paid"], ["$25"])
    workshop.services[0].kill()
    learner.press(GO)
    assert learner.phase == "trouble"
