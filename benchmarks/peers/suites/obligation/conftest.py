import pytest
from fake import Fake
from pytest_obligation.host import Host, configure

configure(Host(production_packages=frozenset({"deployment"})))


@pytest.fixture(scope="session")
def fake():
    return Fake()
