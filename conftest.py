"""Runs each example's config as tests, as a team's own suite would."""

import os
import sys
from pathlib import Path

import pytest

from programs import EXAMPLES, require_example

# The examples start `python`, which must be the one that has their dependencies.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

# These prove a client's way to the gate, which one run shows: the shared one in tests/verdicts, which counts starts.
RUN_ONCE = {"stripe-python", "stripe-node", "stripe-go", "stripe-java", "smtp"}


def example_of(item):
    if item.path.suffix == ".toml":
        return item.path.parent.name
    if item.path.name == "test_examples.py" and hasattr(item, "callspec"):
        return getattr(item.callspec.params.get("example"), "name", None)
    return None


def pytest_configure(config):
    for file in sorted(EXAMPLES.glob("*/indoubt.toml")):
        if file.parent.name not in RUN_ONCE:
            config.addinivalue_line("indoubt_files", f"examples/{file.parent.name}/indoubt.toml")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not (item.name.startswith("test_isolated") and example_of(item) in RUN_ONCE)]


def pytest_runtest_setup(item):
    if name := example_of(item):
        require_example(name)
