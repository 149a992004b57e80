"""An interrupted run reports what it had judged, and passes nothing that it had not finished."""

import json
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from driving import ROOT, broken_shop, edit, eventually, example
from indoubt import explore, run
from indoubt.interruption import RunInterrupted
from indoubt.judge.results import UNFINISHED
from indoubt.report.saved import from_json

FORMATS = ("json", "junit", "html", "markdown")
# Its rerun sends the email again, and then hangs.
STUCK_ON_RERUN = """
import sys, time
from pathlib import Path
state = Path(sys.argv[2])
is_rerun = (state / "begun").exists()
(state / "begun").touch()
exec(open(sys.argv[3]).read().replace(', "1042": "bob@example.com"', ""))
if is_rerun:
    Path("stuck").touch()
    time.sleep(300)
"""


def launch(folder, command, *arguments):
    reports = [f"--{name}=report.{name}" for name in FORMATS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(["indoubt", command, *reports, *arguments], cwd=folder, text=True, **pipes)


def reported(harness, folder):
    shown, errors = harness.communicate(timeout=60)
    assert (harness.returncode, "Traceback" in errors) == (130, False), errors
    saved = from_json((folder / "report.json").read_bytes())
    assert saved.exit_status == json.loads((folder / "report.json").read_text())["exit_status"] == 130
    assert all("Interrupted: " in (folder / f"report.{name}").read_text() for name in FORMATS[1:])
    return shown, saved


def interrupted(work, at):
    """The outcome, if it is interrupted on first telling of `at`."""

    def progress(message):
        if at in message:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        with pytest.raises(RunInterrupted) as raised:
            work(progress)
    finally:
        signal.signal(signal.SIGINT, before)
    return raised.value.outcome


def verdicts(finished):
    return {one.scenario: (one.verdict, *(finding.kind for finding in one.findings)) for one in finished.results}


def test_finished_checks_stand_and_the_rest_are_inconclusive(tmp_path):
    config = broken_shop(tmp_path)
    finished = interrupted(lambda progress: run(config, progress=progress), at="confirming alone")
    assert verdicts(finished) == {
        "crash-before-ack": ("inconclusive",),  # it failed in the shared round, and was being confirmed
        "retry-unknown": ("fail", "duplicate"),
        "same-key-same-payload": ("pass",),
        "same-key-new-payload": ("pass",),
        "resolve-unknown": ("inconclusive",),
    }
    assert finished.results[0].reason == UNFINISHED


def test_nothing_passes_in_a_round_that_was_cut_short_and_a_repeated_signal_is_one_interrupt(tmp_path):
    example(tmp_path)
    # It never comes back from the first kill, by when the checks that need no kill have had their last step.
    stuck = 'if os.path.exists(os.environ["DB"]):\n    open("stuck", "w")\n    threading.Event().wait()\n\nReply ='
    edit(tmp_path / "service.py", ("Reply =", stuck))
    harness = launch(tmp_path, "run")
    eventually((tmp_path / "stuck").exists)
    harness.send_signal(signal.SIGTERM)
    harness.send_signal(signal.SIGINT)
    shown, saved = reported(harness, tmp_path)
    assert "Interrupted: 5 inconclusive" in shown
    assert saved.checks_run == 0
    assert len(ElementTree.parse(tmp_path / "report.junit").findall("*/*/error")) == 5


def test_a_duplicate_stands_although_the_command_was_still_running(tmp_path):
    job = ["python", "-c", STUCK_ON_RERUN, "{resend.url}", "{data_dir}", ROOT / "examples/no-config/remind.py"]
    harness = launch(tmp_path, "run", "--isolate", "--", *job)
    eventually((tmp_path / "stuck").exists)
    harness.send_signal(signal.SIGINT)
    shown, saved = reported(harness, tmp_path)
    assert list(verdicts(saved).values()) == [("fail", "duplicate"), ("inconclusive",)]
    assert "went through twice" in shown


def test_an_interrupted_search_is_no_pass(tmp_path):
    example(tmp_path, ("300ms", "60s"))
    harness = launch(tmp_path, "explore")
    assert any("quiet period" in line for line in harness.stderr)
    harness.send_signal(signal.SIGTERM)
    assert verdicts(reported(harness, tmp_path)[1]) == {"explore": ("inconclusive",)}


def test_an_interrupted_search_keeps_and_saves_a_duplicate(tmp_path):
    config = broken_shop(tmp_path)
    found = interrupted(lambda progress: explore(config, seed=1, schedules=12, progress=progress), "confirming alone")
    assert (verdicts(found.run), found.run.exit_status) == ({"explore": ("fail", "duplicate")}, 130)
    assert json.loads(found.saved.read_text())["found"] == "duplicate"


def test_an_interrupted_replay_is_no_pass_and_says_nothing_of_its_finding(tmp_path):
    example(tmp_path, ("300ms", "60s"))
    saved = {"format": 1, "operation": "charge", "found": "duplicate", "steps": [{"do": "send"}]}
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    harness = launch(tmp_path, "replay", "saved.json")
    assert any("quiet period" in line for line in harness.stderr)
    harness.send_signal(signal.SIGINT)
    shown, finished = reported(harness, tmp_path)
    assert verdicts(finished) == {"replay": ("inconclusive",)}
    assert "did not reproduce" not in shown
