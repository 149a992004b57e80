"""The action's and the GitLab template's own scripts, run as their runners would, and actionlint on the workflows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from driving import BROKEN_SHOP, ROOT, broken_shop, edit
from programs import require_program

yaml = YAML(typ="safe", pure=True)
ACTION = yaml.load(ROOT / "ci/action.yml")
GITLAB = yaml.load(ROOT / "ci/gitlab.yml")[".indoubt"]
REPORTS = {"report.html", "junit.xml", "summary.md", "run.json"}
FAST_PIP = {"PIP_NO_COMPILE": "0"}  # pip gives this value to `compile`

installs = pytest.mark.skipif(
    os.environ.get("INDOUBT_REQUIRE_ALL") != "1", reason="it needs a package index; set INDOUBT_REQUIRE_ALL=1"
)


def bash(script, cwd, env):
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | FAST_PIP | env, capture_output=True, text=True, timeout=600
    )


def use_action(workspace, *, installed=True, **inputs):
    """Runs the action's `run` steps up to the first that fails. This Python stands in for setup-python's."""
    temp = workspace / "runner temp"
    temp.mkdir()
    if installed:
        (temp / "indoubt-env").symlink_to(sys.prefix)
    files = {name: temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.touch()
    runner = {
        name: str(path) for name, path in (files | {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT / "ci"}).items()
    }
    context = {f"inputs.{name}": str(inputs.get(name, one["default"])) for name, one in ACTION["inputs"].items()}
    context["steps.python.outputs.python-path"] = sys.executable
    kept, log = set(), ""
    for step in ACTION["runs"]["steps"]:
        values = step.get("env", step.get("with"))
        filled = {name: context.get(str(value).strip("${} ")) for name, value in values.items()}
        if "upload-artifact" in step.get("uses", ""):
            kept = {file.name for file in Path(filled["path"]).iterdir()}
        elif "run" in step:
            done = bash(step["run"], workspace, runner | filled)
            log += done.stdout + done.stderr
            if done.returncode:
                break
            outputs = (line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
            context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs}
    return SimpleNamespace(status=done.returncode, kept=kept, summary=files["GITHUB_STEP_SUMMARY"].read_text(), log=log)


def test_the_action_keeps_the_reports_and_then_fails(tmp_path):
    broken_shop(tmp_path)
    job = use_action(tmp_path, options="--only 'retry-unknown'")
    assert (job.status, job.kept) == (1, REPORTS), job.log
    assert job.summary.startswith("## indoubt: 1 of 5 checks ran")
    assert "charged twice" in job.summary


def test_the_action_passes_a_correct_service(tmp_path):
    job = use_action(tmp_path, config=BROKEN_SHOP / "fixed.toml", options="--strict")
    assert (job.status, job.kept) == (0, REPORTS), job.log


def test_inputs_never_reach_a_shell(tmp_path):
    job = use_action(tmp_path, config='$(touch ran)"; touch ran; "', options="--only '$(touch ran)' --only `touch`")
    assert (job.status, job.kept) == (2, set()), job.log
    assert "exit status 2" in job.summary
    assert not (tmp_path / "ran").exists()
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_options_that_cannot_be_split_fail_the_job(tmp_path):
    job = use_action(tmp_path, options="--only 'retry")
    assert job.status
    assert "`options` input" in job.log


def shop_that_tells_its_python(folder):
    broken_shop(folder)
    edit(folder / "shop.py", ("\nimport ", "\nopen('python.txt', 'w').write(__import__('sys').prefix)\nimport "))
    return folder / "python.txt"


@installs
def test_the_action_installs_itself_and_leaves_the_service_its_python(tmp_path):
    told = shop_that_tells_its_python(tmp_path)
    job = use_action(tmp_path, installed=False, options="--only retry-unknown")
    assert (job.status, job.kept) == (1, REPORTS), job.log
    assert told.read_text() == sys.prefix


@installs
def test_the_gitlab_job_fails_with_its_artifacts_in_place(tmp_path):
    told = shop_that_tells_its_python(tmp_path)
    variables = {"INDOUBT_SOURCE": str(ROOT), "INDOUBT_OPTIONS": "--only retry-unknown", "TMPDIR": str(tmp_path)}
    variables["PIP_CONSTRAINT"] = str(ROOT / "constraints.txt")
    done = bash("\n".join(GITLAB["script"]), tmp_path, GITLAB["variables"] | variables)
    assert done.returncode == 1, done.stderr
    assert "<failure" in (tmp_path / GITLAB["artifacts"]["reports"]["junit"]).read_text()
    assert (tmp_path / GITLAB["artifacts"]["paths"][0] / "report.html").exists()
    assert told.read_text() == sys.prefix


@pytest.mark.parametrize("source", ["", "indoubt"])
def test_the_gitlab_job_installs_nothing_by_name(tmp_path, source):
    done = bash("\n".join(GITLAB["script"]), tmp_path, {"INDOUBT_SOURCE": source, "INDOUBT_PYTHON": "false"})
    assert (done.returncode, "Set INDOUBT_SOURCE" in done.stderr) == (2, True)


def test_actionlint_accepts_the_workflows_and_the_steps_of_the_action(tmp_path):
    actionlint = require_program("actionlint")
    (tmp_path / ".git").mkdir()
    shutil.copytree(ROOT / "ci", tmp_path / "ci")
    workflows = Path(shutil.copytree(ROOT / ".github/workflows", tmp_path / ".github/workflows"))
    example = (ROOT / "ci/example-workflow.yml").read_text()
    (workflows / "example.yml").write_text(example)
    # Only a local action has its inputs checked, and only a workflow its steps.
    (workflows / "local.yml").write_text(re.sub(r"OWNER/indoubt/ci@\w+", "./ci", example))
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}, workflows / "steps.yml")
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
