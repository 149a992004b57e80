"""The booth's config, and the defects that the catalogue misses."""

import shlex
import sys
from pathlib import Path

from verdicts.configs import write_config

DEFECTS = ("gives_up_after_two_crashes", "rejection_frees_the_key", "second_attempt_not_logged")


def booth(folder, defect="", edits=None):
    """It speaks the till's protocol."""
    start = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("booth.py"))]) + " {port}"
    own = {"only": None, "service.start": start, "env.DEFECT": defect}
    return write_config(folder, "keyed", quiet=0.2, edits=own | (edits or {}))
