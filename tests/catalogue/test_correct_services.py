"""No scenario of the catalogue fails a correct till. The root conftest.py does the same for the examples."""

import pytest

import indoubt
from verdicts.flaws import CORRECT
from verdicts.reading import explain, non_passes


@pytest.mark.parametrize("till", CORRECT, ids=lambda till: till.name)
def test_whole_catalogue(till, tmp_path):
    run = indoubt.run(till.config(tmp_path, edits={"only": None}))
    assert non_passes(run) == {"time-passes": "skipped"}, explain(run)
