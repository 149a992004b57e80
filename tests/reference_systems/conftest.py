import runpy

import pytest

from programs import missing, require_program
from reference_systems.systems import BUDGET


@pytest.fixture(scope="session")
def stores():
    """The example's own launcher, once for each worker."""
    require_program("redis-cli")
    require_program("toxiproxy-server")
    try:
        running = runpy.run_path(BUDGET / "stores.py")["running"]()
        variables = running.__enter__()
    except (FileNotFoundError, ModuleNotFoundError) as error:
        missing(f"the budget service needs PostgreSQL and Redis: {error}")
    yield variables
    running.__exit__(None, None, None)
