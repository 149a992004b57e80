import pytest

from reports.conftest import browser as browser
from workshop.hosting import hosted


@pytest.fixture(scope="module")
def workshop():
    with hosted() as running:
        yield running
