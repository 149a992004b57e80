"""The installed command, on copies of the examples."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from indoubt import FIVE_CHECKS

ROOT = Path(__file__).parent.parent
BROKEN_SHOP = ROOT / "workshop/indoubt_workshop/shop"


def indoubt(*arguments, cwd=None, env=None):
    return subprocess.run(
        ["indoubt", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
    )


def edit(file, *replacements):
    text = file.read_text()
    for old, new in replacements:
        assert old in text, old
        text = text.replace(old, new, 1)
    file.write_text(text)
    return file


def example(folder, *replacements, name="refusing", toxiproxy=False):
    """A copy of an example's config, with each (old, new) replaced. Without `toxiproxy`, only the five checks."""
    shutil.copytree(ROOT / "examples" / name, folder, dirs_exist_ok=True)
    config = folder / "indoubt.toml"
    if not toxiproxy:
        edit(config, ("[providers.", "[gate]\ntoxiproxy = false\n\n[providers."))
        config.write_text(f"only = {json.dumps(FIVE_CHECKS)}\n{config.read_text()}")
    return edit(config, *replacements)


def broken_shop(folder, *replacements):
    folder.mkdir(exist_ok=True)
    shutil.copy(BROKEN_SHOP / "shop.py", folder)
    return edit(Path(shutil.copy(BROKEN_SHOP / "broken.toml", folder / "indoubt.toml")), *replacements)


def eventually(condition, limit=30):
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
