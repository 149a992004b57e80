"""Runs each example's config as tests, as a team's own suite would."""

import os
import sys
from pathlib import Path

from programs import require_program

# The examples start `python`, which must be the one that has their dependencies.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

PROGRAMS_BY_EXAMPLE = {"node": ["node"]}


def pytest_configure(config):
    config.addinivalue_line("indoubt_files", "examples/*/indoubt.toml")


def pytest_runtest_setup(item):
    if item.path.suffix == ".toml":
        for program in PROGRAMS_BY_EXAMPLE.get(item.path.parent.name, ()):
            require_program(program)
