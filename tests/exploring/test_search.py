"""The search finds what is planted, blames no correct service, and says only what it has shown."""

import json
import subprocess
import sys

import pytest

import indoubt
from driving import indoubt as command
from exploring.planted import booth
from indoubt.history.events import Began, Noted
from verdicts.configs import write_config
from verdicts.reading import explain

AMPLE = 600  # seconds: `schedules` ends these searches, however slow the machine


def schedules_of(run):
    return {began.experiment for began in indoubt.only(Began, run.history.events) if began.scenario == "explore"}


def test_a_failure_is_shrunk_saved_replayed_and_pasted(tmp_path):
    booth(tmp_path, "rejection_frees_the_key")
    found = command("explore", "--seed=3", "--schedules=6", "--budget=10m", "--json=run.json", cwd=tmp_path)
    assert found.returncode == 1, found.stdout + found.stderr
    assert not list(tmp_path.glob(".*"))
    [result] = json.loads((tmp_path / "run.json").read_text())["results"]
    [saved] = tmp_path.glob("indoubt-*.json")
    assert result["repeat"] == f"indoubt replay {saved.name}"
    steps = [step["do"] for step in json.loads(saved.read_text())["steps"]]
    assert steps[1] == "send_changed"
    assert len(steps) == {"lost": 2, "duplicate": 3}[result["findings"][0]["kind"]]

    (tmp_path / "test_pasted.py").write_text(found.stdout.partition("As a scenario to paste:\n")[2])
    pasted = subprocess.run(["pytest", "test_pasted.py"], cwd=tmp_path, capture_output=True, text=True)
    assert pasted.returncode == 1
    assert f"FAIL found-by-explore (sale): {result['findings'][0]['kind']}" in pasted.stdout

    assert command("replay", saved).returncode == 1
    booth(tmp_path)
    mended = indoubt.replay(saved)
    assert mended.exit_status == 0, explain(mended)
    assert "did not reproduce" in mended.notes[0]


@pytest.mark.parametrize(("traits", "seed"), [("lookup", 1), ("queue keyed", 2)])
def test_a_correct_service_passes_and_its_schedules_share_starts(tmp_path, traits, seed):
    found = indoubt.explore(write_config(tmp_path, traits, quiet=0.2), seed=seed, schedules=16, budget=AMPLE)
    assert (found.run.exit_status, found.failure, found.tried) == (0, None, 16), explain(found.run)
    assert found.run.service_starts < found.judged == found.run.results[0].experiments
    notes = indoubt.only(Noted, found.run.history.events)
    assert any(note.text.startswith("A fault did not land") for note in notes)
    assert found.judged < found.tried


def test_a_seed_repeats_the_search(tmp_path):
    config = write_config(tmp_path, quiet=0.1, edits={"sale.resolve": None})
    first, again = (indoubt.explore(config, seed=7, schedules=4, budget=AMPLE) for _ in range(2))
    assert len(schedules_of(first.run)) == 4
    assert schedules_of(first.run) == schedules_of(again.run)
    assert "--seed=7" in first.run.notes[0]


def test_no_round_begins_once_the_budget_is_spent(tmp_path):
    found = indoubt.explore(write_config(tmp_path, "error_means_paid", quiet=0.1), seed=1, schedules=8, budget=0.01)
    assert found.run.history.round == 2  # the control's, and one
    assert found.run.exit_status == 3
    assert "before it could be confirmed alone" in found.run.results[0].reason


def test_a_failure_that_needs_company_is_reported_as_such(tmp_path):
    found = indoubt.explore(booth(tmp_path, "sheds_load"), seed=1, schedules=8, budget=AMPLE)
    assert any("did not reproduce alone" in note for note in found.run.notes), found.run.notes
    assert not (found.failure and found.failure.reproduced)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--budget=60", 'did you mean "60s"'), ("--budget=0s", "longer than zero"), ("--save=indoubt.toml", ".json")],
)
def test_a_bad_option_is_refused(tmp_path, option, cause):
    refused = command("explore", booth(tmp_path), option, cwd=tmp_path)
    assert refused.returncode == 2
    assert cause in refused.stderr


@pytest.mark.parametrize("program", [["indoubt", "--help"], ["pytest"]], ids=lambda one: one[0])
def test_only_a_search_imports_hypothesis(tmp_path, program):
    (tmp_path / "test_unrelated.py").write_text("def test_it(): pass")
    done = subprocess.run([sys.executable, "-v", "-m", *program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert "import 'indoubt'" in done.stderr
    assert "import 'hypothesis'" not in done.stderr
