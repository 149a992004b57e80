"""Seconds for `indoubt probe` against a local provider, by the length of its list and with a window.

python benchmarks/probing.py
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import BIN

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from probe.vendor import CLAIMS, KEY, Vendor, serving, write_config

CASES = {
    "empty list": (Vendor(), ""),
    "2,000 items, pages of 100": (Vendor(paging="cursor", page_size=100).fill(2_000), ""),
    "20,000 items, pages of 100": (Vendor(paging="cursor", page_size=100).fill(20_000), ""),
    "2,000 items, one page": (Vendor().fill(2_000), ""),
    "20,000 items, one page": (Vendor().fill(20_000), ""),
    "window of 5 s, as claimed": (Vendor(window=5), 'window = "5s"'),
    "window of 2 s, 5 s claimed": (Vendor(window=2), 'window = "5s"'),
}


def cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


for name, (vendor, window) in CASES.items():
    with tempfile.TemporaryDirectory() as folder, serving(vendor.answer) as url:
        config = write_config(Path(folder), url, CLAIMS + window, watch=None)
        command = [BIN / "indoubt", "probe", config, "--json", "-"]
        began, cpu = time.monotonic(), cpu_of_children()
        done = subprocess.run(command, env=os.environ | {"PROVIDER_KEY": KEY}, capture_output=True)
        seconds, result = time.monotonic() - began, json.loads(done.stdout)
    print(
        f"{name:28}{seconds:5.1f} s, {cpu_of_children() - cpu:4.1f} s of CPU, {result['requests']} requests, "
        f"exit {done.returncode}, {result['measured'].get('window', '')}",
        flush=True,
    )
