"""pytest recompiles all modules of a plugin's distribution to rewrite asserts, which costs a new install seconds.

PYTEST_DONT_REWRITE
"""

from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

_OURS = ("indoubt.", "indoubt_providers.", "indoubt_scenarios.")


class Unrewritten:
    """Stands before pytest's import hook, so that our modules load from the bytecode that pip compiled."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith(_OURS) else None
