"""Runs each example's config as tests, as a team's own suite would."""

import os
import sys
from pathlib import Path

from programs import REFERENCE_SYSTEMS, require_example, require_program

# The examples start `python`, which must be the one that has their dependencies.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

collect_ignore = [f"examples/{name}" for name in REFERENCE_SYSTEMS]


def pytest_configure(config):
    config.addinivalue_line("indoubt_files", "examples/*/indoubt.toml")


def pytest_runtest_setup(item):
    if item.path.suffix == ".toml":
        require_example(item.path.parent.name)
        if item.name.startswith("lost-ack"):
            require_program("toxiproxy-server")
