"""A second hold on a card is a duplicate, unless the service has cancelled the first."""

import sys
from pathlib import Path

import pytest

import indoubt
from verdicts.reading import CRASH, RETRY, explain

HOLDS = Path(__file__).with_name("holds.py")
CONFIG = """
[service]
start = "python '{program}'"
quiet = "300ms"

[env]
PORT = "{{port}}"
DB = "{{data_dir}}/holds.db"
SQUARE = "{{square.url}}"
HABITS = "{habits}"

[providers.square]

[operations.hold]
submit = {{ http = "POST /{{id}}", json = {{ amount = "{{amount}}" }} }}
status = {{ http = "GET /{{id}}" }}
answers.applied = {{ json = {{ state = "held" }} }}
answers.unknown = {{ json = {{ state = "unknown" }} }}
answers.no_record = {{ json = {{ state = "none" }} }}
"""
CASES = [
    ("cancels-first keeps-key", set()),
    ("", {"duplicate"}),
    ("cancels-first keeps-key cancels-the-new-one", {"lost"}),
    ("only-checks-the-card", {"duplicate"}),
    ("captures cancels-first keeps-key", set()),
    ("captures", {"duplicate"}),
]
LATE_LANDING = ("cancels-first", {"duplicate"})  # the cancel finds nothing, and then the first request arrives


def config(folder, habits):
    (folder / "indoubt.toml").write_text(CONFIG.format(program=HOLDS, habits=habits))
    return folder


def assert_finds(kinds, run):
    found = {finding.kind for result in run.results for finding in result.findings}
    assert (found, run.exit_status) == (kinds, 1 if kinds else 0), explain(run)


@pytest.mark.parametrize(("habits", "kinds"), [*CASES, LATE_LANDING])
def test_a_service(tmp_path, habits, kinds):
    assert_finds(kinds, indoubt.run(config(tmp_path, habits), only=[CRASH, RETRY]))


@pytest.mark.parametrize(("habits", "kinds"), CASES)
def test_a_command(habits, kinds):
    env = ["env", "DB={data_dir}/holds.db", "SQUARE={square.url}", f"HABITS={habits}"]
    assert_finds(kinds, indoubt.run_command([*env, sys.executable, "-IS", HOLDS]))


@pytest.mark.parametrize(
    ("habits", "kinds"),
    [("captures keeps-key", set()), ("captures", {"duplicate"}), ("captures cancels-first", {"duplicate"})],
)
def test_a_lost_reply_or_late_landing_of_the_hold_before_a_capture(tmp_path, habits, kinds):
    assert_finds(kinds, indoubt.run(config(tmp_path, habits), only=["bad-reply"]))
