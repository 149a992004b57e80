"""The reference systems, whole or with one line broken, and the budget service's own scenario pack."""

import os
import shutil
import tomllib
from importlib.metadata import EntryPoint

import pytest

import indoubt
from driving import edit
from indoubt.catalogue import installed_scenarios
from programs import EXAMPLES

BUDGET, TRANSCRIBE = EXAMPLES / "budget", EXAMPLES / "transcribe"
PACK = BUDGET / "pack"
ENTRY_POINTS = tomllib.loads((PACK / "pyproject.toml").read_text())["project"]["entry-points"]["indoubt.scenarios"]


def pack():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PACK)
        return [EntryPoint(name, value, "").load() for name, value in ENTRY_POINTS.items()]


def run(folder, variables=None, only=()):
    config = indoubt.load_config(folder, {**os.environ, **(variables or {})})
    return indoubt.run(config, only=only, scenarios=installed_scenarios() + (pack() if variables else []))


def patched(system, folder, file, *replacements):
    shutil.copytree(system, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__", "pack"))
    edit(folder / file, *replacements)
    return folder
