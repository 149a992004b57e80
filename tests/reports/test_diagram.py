"""What a diagram makes of a history."""

import random
import re
from dataclasses import replace
from xml.etree import ElementTree

from indoubt.history.events import Acted, Began, Called, Ended, Fate, Routed
from indoubt.history.log import History, only
from indoubt.report.html.diagram import draw
from indoubt.report.html.folding import folded
from indoubt.report.html.moments import Shape, moments_of
from indoubt.report.html.page import Page


def call(seq):
    return Called(seq=seq, provider="stripe", route="POST /v1/charges", asks_for="charge", lookup=False, key=f"k{seq}")


def effect(seq, of):
    described = {"provider": "stripe", "kind": "charge", "id": f"ch_{seq}", "summary": "1.00 USD", "recipient": None}
    return Acted(seq=seq, call=of, fingerprint="", carries={}, **described)


def attempts(count):
    """Each is applied under a new key, and its ack is lost."""
    return [
        event
        for seq in range(0, 3 * count, 3)
        for event in (call(seq), effect(seq + 1, seq), Routed(seq=seq + 2, call=seq, fate=Fate.REPLY_LOST))
    ]


def test_repeats_fold_to_the_first_and_last_and_every_effect_is_counted():
    shown = folded(moments_of(attempts(500)))
    assert [moment.title for moment in shown] == [
        *("charge request", "charge #1", "ack lost"),
        "498 more requests, 498 more effects",
        *("charge request", "charge #500", "ack lost"),
    ]


def test_a_few_repeats_are_left_alone():
    assert len(folded(moments_of(attempts(2)))) == 6


def test_evidence_is_never_folded():
    shown = folded(moments_of(attempts(500), evidence=[1, 751]))
    stressed = [(moment.title, moment.stress) for moment in shown if moment.stress]
    assert stressed == [("charge #1", "evidence"), ("charge #251", "crux")]
    assert len(shown) < 30


def test_attempts_with_no_cycle_are_folded_too():
    moments = moments_of(attempts(500), evidence=[751])
    random.Random(0).shuffle(moments)
    shown = folded(moments)
    hidden = sum(int(count) for moment in shown for count in re.findall(r"(\d+) more effect", moment.title))
    assert len(shown) < 60
    assert hidden + sum(moment.shape is Shape.EFFECT for moment in shown) == 500
    assert [moment.title for moment in shown if moment.stress] == ["charge #251"]


def test_a_late_request_lands_before_its_effect():
    dropped, late = Routed(seq=1, call=0, fate=Fate.DROPPED), Routed(seq=3, call=0, fate=Fate.DELIVERED_LATE)
    moments = moments_of([call(0), dropped, effect(2, 0), late], evidence=[1, 3])
    assert [(moment.shape, moment.stress) for moment in moments] == [
        (Shape.DELAYED_CALL, "evidence"),
        (Shape.LATE_CALL, "evidence"),
        (Shape.EFFECT, ""),
    ]


def test_a_diagram_is_well_formed_svg():
    svg = ElementTree.fromstring(draw(folded(moments_of(attempts(9))), 'a "label"'))
    assert (svg.tag, svg.get("aria-label")) == ("{http://www.w3.org/2000/svg}svg", 'a "label"')


def test_the_twin_is_the_latest_try_that_was_not_abandoned(broken):
    finding = broken.results[1].findings[0]
    subject, twin = Page(broken).of_finding(finding).figures
    assert (twin.began.experiment, twin.began.case) == (subject.began.experiment, "the provider never got it")

    events = broken.history.events
    for action, how in ((1001, "whole"), (1002, "abandoned")):
        events += [
            replace(twin.began, seq=len(events), action=action),
            Ended(seq=len(events) + 1, action=action, how=how),
        ]
    broken.history = History(events)
    assert Page(broken).of_finding(finding).figures[1].began.action == 1001


def test_an_experiment_of_one_world_has_no_twin(broken):
    began = next(one for one in only(Began, broken.history.events) if one.experiment == "in sequence")
    finding = replace(broken.results[1].findings[0], action=began.action, evidence=())
    assert [figure.began for figure in Page(broken).of_finding(finding).figures] == [began]
