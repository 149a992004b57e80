"""A saved run with any one value changed is refused, or can be reported in every format."""

import json

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from indoubt import ConfigError
from indoubt.report import text
from indoubt.report.html import to_html
from indoubt.report.junit import to_junit
from indoubt.report.markdown import to_markdown
from indoubt.report.saved import from_json

VALUES = [None, True, -1, 0, 3, 10**400, 1e308, float("nan"), "", "\ud800", "fail", [], [0], {}]


def places(value):
    for key, item in enumerate(value) if isinstance(value, list) else value.items():
        yield value, key
        if isinstance(item, list | dict):
            yield from places(item)


@seed(1)
@settings(max_examples=40, database=None, deadline=None, phases=[Phase.generate], suppress_health_check=HealthCheck)
@given(st.randoms(use_true_random=True), st.sampled_from(VALUES))
def test_a_damaged_run_is_refused_or_reported(saved, chance, value):
    document = json.loads(saved)
    holder, key = chance.choice(list(places(document)))
    holder[key] = value
    try:
        run = from_json(json.dumps(document))
    except ConfigError as error:
        assert "damaged" in str(error) or "format" in str(error)
    else:
        for report in (text.plain(text.whole(run)), to_junit(run), to_markdown(run), to_html(run)):
            assert "checks ran" in report or run.interrupted
