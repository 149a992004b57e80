"""Runs each example's config as tests, as a team's own suite would."""

import os
import sys
from pathlib import Path

import pytest

from programs import REFERENCE_SYSTEMS, require_example, require_program
from sampling import left_out

# The examples start `python`, which must be the one that has their dependencies.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

collect_ignore = [f"examples/{name}" for name in REFERENCE_SYSTEMS]


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="of the slow tables of like cases, run only some rows")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("sample"):
        config.hook.pytest_deselected(items=(unwanted := list(left_out(items))))
        items[:] = [item for item in items if item not in unwanted]


def pytest_configure(config):
    config.addinivalue_line("indoubt_files", "examples/*/indoubt.toml")


def pytest_runtest_setup(item):
    if item.path.suffix == ".toml":
        require_example(item.path.parent.name)
        if item.name.startswith("lost-ack"):
            require_program("toxiproxy-server")
