"""Programs and built dependencies that some tests need and a developer's machine may lack."""

import os
import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
REFERENCE_SYSTEMS = ("budget", "transcribe")  # tests/reference_systems runs these, and starts the stores that they need
PLAIN_EXAMPLES = sorted({config.parent.name for config in EXAMPLES.glob("*/indoubt.toml")} - set(REFERENCE_SYSTEMS))

_PROGRAMS_BY_EXAMPLE = {
    "node": ["node"],
    "stripe-node": ["node"],
    "stripe-go": ["go"],
    "stripe-java": ["java", "javac"],
}
_BUILT_BY_EXAMPLE = {
    "stripe-node": ("node_modules/stripe", "npm"),
    "stripe-go": ("build/renewals", "Go 1.27 or later"),
    "stripe-java": ("target/dependency", "Maven 3.10 and JDK 25 or later"),
}


def missing(reason):
    """Skips the test, or in CI fails it."""
    if os.environ.get("INDOUBT_REQUIRE_ALL") == "1":
        pytest.fail(f"{reason}, and INDOUBT_REQUIRE_ALL=1")
    pytest.skip(reason)


def require_program(*names):
    """The path of the first of `names` on PATH. Without one the test is skipped, or in CI fails."""
    return next(filter(None, map(shutil.which, names)), None) or missing(f"{' or '.join(names)} is not on PATH")


def require_example(name):
    """The example's folder, if this machine can run it."""
    if name == "stripe-go" and sys.platform == "darwin":
        pytest.skip("Go on macOS does not read SSL_CERT_FILE, so it would not trust the gate")
    for program in _PROGRAMS_BY_EXAMPLE.get(name, ()):
        require_program(program)
    if name in _BUILT_BY_EXAMPLE:
        built, toolchain = _BUILT_BY_EXAMPLE[name]
        if not (EXAMPLES / name / built).exists():
            missing(f"examples/{name}/{built} is missing (`make dependencies` makes it, given {toolchain})")
    return EXAMPLES / name
