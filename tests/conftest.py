import tempfile

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

# Hypothesis keeps caches even with no database, by default in the checkout.
_HOME = tempfile.TemporaryDirectory()
set_hypothesis_home_dir(_HOME.name)


@pytest.fixture(autouse=True)
def _hypothesis_home():
    set_hypothesis_home_dir(_HOME.name)  # a search in an earlier test has reset it


def pytest_unconfigure():
    _HOME.cleanup()
