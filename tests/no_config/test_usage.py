"""What a newcomer sees: the reports, the repeat command, and the message for each mistake."""

import json
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from driving import ROOT, indoubt
from indoubt import ConfigError, run_command
from indoubt.cli import main
from indoubt.report.saved import from_json, to_json
from indoubt.report.text import headline

EXAMPLES = ROOT / "examples/no-config"
LIVE = "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"


def test_the_reports_of_the_flawed_example_and_its_repeat_command(tmp_path):
    reports = [f"--{name}={tmp_path / name}" for name in ("json", "junit", "html")]
    command = ["env", "API_KEY={resend.api_key}", "python", "remind.py", "{resend.url}", "{data_dir}"]
    done = indoubt("run", *reports, "--", *command, cwd=EXAMPLES)
    assert done.returncode == 1
    assert 'The email ("Invoice 1041" to ann@example.com) went through twice' in done.stdout

    saved = (tmp_path / "json").read_text()
    assert headline(from_json(saved)) == "10 experiments on the command: 2 failed"
    assert len(ElementTree.parse(tmp_path / "junit").findall("*/*/failure[@type='duplicate']")) == 2
    page = (tmp_path / "html").read_text()
    assert "the provider never got it" in page
    assert "crash-before-ack" not in page

    repeat = json.loads(saved)["results"][1]["repeat"]
    assert shlex.split(repeat)[-len(command) :] == command
    again = subprocess.run(repeat, shell=True, cwd=EXAMPLES, capture_output=True, text=True, timeout=120)
    assert again.returncode == 1
    assert "6 experiments on the command: 1 failed" in again.stdout


def test_the_corrected_example_passes():
    assert run_command("python remind_fixed.py {resend.url} {data_dir}", cwd=EXAMPLES).exit_status == 0


@pytest.mark.parametrize(
    ("script", "options", "cause", "output"),
    [
        ("echo no database >&2; exit 4", {}, "failed with no fault (exit 4)", "no database"),
        ("echo idle", {}, "made no effect", "idle"),
        ("echo serving; sleep 600", {"timeout": 1}, "did not end within 1 s", "serving"),
        ("echo never", {"setup": "sh -c 'echo bad seed; exit 1'"}, "`--setup` exited with status 1", "bad seed"),
    ],
)
def test_a_clean_run_that_shows_nothing_stops_with_the_cause(script, options, cause, output):
    run = run_command(["sh", "-c", script], **options)
    assert (run.exit_status, run.stopped_detail) == (3, output)
    assert cause in run.stopped


def test_a_refused_host_names_the_options():
    fetch = "import urllib.request as r; r.urlopen('https://crm.example.test')"
    assert "`--allow-host crm.example.test`" in run_command([sys.executable, "-c", fetch]).stopped


@pytest.mark.parametrize(
    ("written", "given"),
    [
        ('{"a":{"b":"{currency}"}}', '{"a":{"b":"usd"}}'),
        ("${HOME} {print} {} { id } {a,b}", "${HOME} {print} {} { id } {a,b}"),
        ("{{id}}", "{id}"),
        ("|", "|"),
    ],
)
def test_braces_that_are_no_placeholder_reach_the_command(written, given):
    assert run_command(["echo", written]).stopped_detail == given


def test_secrets_are_masked(monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "hunter2hunter2")
    saved = to_json(run_command(["echo", "hunter2hunter2", "{env.CRM_TOKEN}"]))
    assert "hunter2" not in saved
    assert "*** ***" in saved


def test_a_live_credential_stops_the_run_before_the_command_starts(tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match=r"the command line holds .* live stripe"):
        run_command(["touch", "ran", LIVE], cwd=tmp_path)
    monkeypatch.setenv("PAY", LIVE)
    with pytest.raises(ConfigError, match="variable PAY") as refusal:
        run_command(["touch", "ran"], cwd=tmp_path)
    assert LIVE not in str(refusal.value)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--", "give the command after `--`"),
        ("python job.py", "put `--` before it"),
        ("a.toml -- true", "not both"),
        ("--setup true", "--setup goes with `-- COMMAND`"),
        ("-- 'python job.py'", "give each argument apart"),
        ("-- DB=x true", "put `env` before it"),
        ("-- echo {data-dir}", "did you mean {data_dir}?"),
        ("-- echo {twilio.url}", "the providers are"),
        ("-- echo ${id}", "write {{id}}"),
        ("-- echo {env.NOT_SET_ANYWHERE}", "needs the environment variable"),
        ("--setup 'a && b' -- true", "--setup: `&&` needs a shell"),
        ("--allow-host https://a.test/ -- true", 'did you mean "a.test"?'),
        ("--fake-host a.test=strip -- true", "did you mean `stripe`?"),
        ("--only retry-unknown -- true", "`kill-and-rerun`"),
        ("--chat none.toml -- true", "no such file"),
        ("--chat chat.toml -- true", "chat.toml: chat: turn 1: a turn has no key `said`"),
        ("--json job.py -- python job.py", "would overwrite"),
    ],
)
def test_bad_usage(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # main() would take over pytest's
    (tmp_path / "job.py").touch()
    (tmp_path / "chat.toml").write_text('chat = [{ said = "Hi" }]')
    assert main(["run", *shlex.split(line)]) == 2
    assert message in capsys.readouterr().err
