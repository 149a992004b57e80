"""One wrong line in each client's example is caught as a duplicate, so the example's pass means something."""

import json
import os
import shutil
import subprocess

import pytest

from driving import edit, indoubt
from programs import require_example

RESEND_AN_UNKNOWN = ("state IN ('new', 'failed',", "state IN ('new', 'failed', 'unknown',")

# The file, the wrong line, and the command that builds the copy.
BREAKS = {
    "stripe-python": ("charges.py", RESEND_AN_UNKNOWN, None),
    "stripe-node": ("payments.mjs", ("payment = await lookUp(payment);", 'payment.state = "unpaid";'), None),
    "stripe-go": ("main.go", ("id, r.Reruns))", "id, time.Now().UnixNano()))"), "go build -o build/renewals ."),
    "stripe-java": (
        "src/main/java/Deposits.java",
        (".create(params, options)", ".create(params)"),
        "javac -cp target/dependency/* -d target/classes src/main/java/Deposits.java",
    ),
    "smtp": ("notices.py", RESEND_AN_UNKNOWN, None),
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_resend_with_no_stable_key_is_a_duplicate(name, tmp_path):
    file, wrong_line, build = BREAKS[name]
    copy = shutil.copytree(require_example(name), tmp_path / name)
    edit(copy / file, wrong_line)
    if build:
        subprocess.run(build.split(), cwd=copy, env=os.environ | {"GOPROXY": "off"}, check=True, timeout=600)

    done = indoubt("run", "--only", "retry-unknown", "--json", "run.json", cwd=copy)

    assert done.returncode == 1, done.stdout + done.stderr
    [result] = json.loads((copy / "run.json").read_text())["results"]
    assert "duplicate" in {finding["kind"] for finding in result["findings"]}, done.stdout
