"""Programs that some tests need and a developer's machine may lack."""

import os
import shutil

import pytest


def require_program(*names):
    """The path of the first of `names` on PATH. Without one the test is skipped, or in CI fails."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    reason = f"{' or '.join(names)} is not on PATH"
    if os.environ.get("INDOUBT_REQUIRE_ALL") == "1":
        pytest.fail(f"{reason}, and INDOUBT_REQUIRE_ALL=1")
    pytest.skip(reason)
