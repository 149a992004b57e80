"""What our own services inherit."""

import os
import sys
from pathlib import Path


def bare_environment() -> dict[str, str]:
    """They need nothing from the user's environment, and `python3` is then the one that runs indoubt."""
    environ = {name: value for name, value in os.environ.items() if name.endswith("LIBRARY_PATH")}
    return environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
