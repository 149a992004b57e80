import json
import os
import pty
import subprocess
import tomllib
from dataclasses import replace

import pytest

from driving import broken_shop, edit, example, indoubt
from indoubt import run
from indoubt.report.text import explanation, plain
from indoubt.vocabulary import FIVE_CHECKS
from indoubt_scenarios import retry_unknown


def test_the_demo_shows_a_double_charge_and_a_pass(tmp_path):
    done = indoubt("demo", cwd=tmp_path)
    assert done.returncode == 0
    assert "stripe charged twice" in done.stdout
    assert done.stdout.count("ledger  charge") == 2
    assert "The fixed shop passed all five checks." in done.stdout


def test_a_finding_explains_itself_and_its_command_repeats_it(tmp_path):
    broken_shop(tmp_path)
    done = indoubt("run", "--json", "out/run.json", cwd=tmp_path)
    assert done.returncode == 1
    assert "5 of 5 checks ran: 2 passed, 2 failed, 1 inconclusive" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    failure = done.stdout.partition("FAIL retry-unknown (charge): duplicate")[2]
    story = ["charged twice", "submit: POST", "the ack is held back", "killed", "retry", "ledger", "Usual fix:"]
    for words in story:
        assert words in failure
        failure = failure.partition(words)[2]

    saved = json.loads((tmp_path / "out/run.json").read_text())
    assert saved["format"] == 1
    assert [result["scenario"] for result in saved["results"]] == list(FIVE_CHECKS)
    retry = saved["results"][1]
    assert (retry["subject"], retry["verdict"], retry["findings"][0]["kind"]) == ("charge", "fail", "duplicate")
    assert f"Repeat:    {retry['repeat']}" in done.stdout
    again = indoubt(*retry["repeat"].split()[1:], cwd=tmp_path)
    assert (again.returncode, "1 of 5 checks ran: 1 failed" in again.stdout) == (1, True)


def test_a_scenario_that_is_not_installed_has_no_command_to_repeat_it(tmp_path):
    own = replace(retry_unknown.scenario, id="my-retry")
    finished = run(broken_shop(tmp_path), scenarios=[own, retry_unknown.scenario])
    mine, installed = (plain(explanation(result, finished.history)) for result in finished.results)
    assert "FAIL my-retry" in mine
    assert "Repeat:" not in mine
    assert installed.endswith("--only retry-unknown")


@pytest.mark.parametrize(
    ("required", "options", "status"),
    [
        ("#", [], 0),
        ("#", ["--strict"], 3),
        ("", [], 3),
        ("#", ["--only", "crash-before-ack"], 3),
        ("", ["--only", "same-key-same-payload:charge"], 0),
    ],
)
def test_what_a_skip_does_to_the_exit_status(tmp_path, required, options, status):
    config = example(tmp_path, ("require =", f"{required}require ="), ("status = { http", "# status = { http"))
    done = indoubt("run", config, *options)
    assert done.returncode == status
    assert ("It needs a `status` step." in done.stdout) is ("same-key-same-payload:charge" not in options)


@pytest.mark.parametrize(
    ("replacement", "options", "message"),
    [
        (("quiet", "quite"), [], "did you mean `quiet`?"),
        (('"retry-unknown"', '"retry-unkown"'), [], "only: no scenario is called `retry-unkown`"),
        (("", ""), ["--only", "crash"], "--only: no scenario is called `crash`"),
        (("", ""), ["--only", "retry-unknown:chrage"], "is called `chrage`; did you mean `charge`?"),
        (("", ""), ["--json", "indoubt.toml"], "would overwrite"),
        (("", ""), ["--json", "."], "not a file that can be written"),
    ],
)
def test_bad_input_exits_2_before_any_process_starts_or_mitmproxy_loads(tmp_path, replacement, options, message):
    example(tmp_path, replacement, ("[service]", '[service]\nsetup = "touch started"'))
    done = indoubt("run", *options, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 2
    assert message in done.stderr
    assert "pydantic" in done.stderr
    assert "mitmproxy" not in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "started").exists()


def test_help_imports_nothing_heavy():
    done = indoubt("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "argparse" in done.stderr
    assert not [name for name in ("mitmproxy", "pydantic", "aiohttp", "rich") if name in done.stderr]


def test_list_says_what_a_config_lacks(tmp_path):
    done = indoubt("list", example(tmp_path, ("status = { http", "# status = { http")))
    assert [line for line in done.stdout.splitlines() if line[0] != " "][:5] == list(FIVE_CHECKS)
    assert done.stdout.partition("resolve-unknown")[0].count("charge: lacks a `status` step") == 1


def test_init_leads_from_a_failed_control_run_to_a_working_config(tmp_path):
    example(tmp_path).unlink()
    config = tmp_path / "indoubt.toml"
    first = indoubt("init", "--start", "python service.py", cwd=tmp_path)
    assert first.returncode == 3
    assert "KeyError: 'DB'" in first.stdout

    names = ('DATA_DIR = "{data_dir}"', 'DB = "{data_dir}/db"'), ("_API_BASE", "_URL"), ("_API_KEY", "_KEY")
    edit(config, *names, ('state = "paid"', 'state = "succeeded"'), ('"1s"', '"100ms"'))
    second = indoubt("init", cwd=tmp_path)
    assert second.returncode == 3
    assert "submit request: POST /charges" in second.stdout
    assert 'status reply:   200 {"state": "paid"}' in second.stdout
    assert "Change `operations.charge.answers.applied`" in second.stdout

    edit(config, ('state = "succeeded"', 'state = "paid"'))
    before = config.read_text()
    assert indoubt("init", cwd=tmp_path).returncode == 0
    required = tomllib.loads(config.read_text())["require"]
    assert [name for name in required if name in FIVE_CHECKS] == list(FIVE_CHECKS[:4])
    assert config.read_text().partition("[service]")[2] == before.partition("[service]")[2]


@pytest.mark.parametrize("provider", ["stripe", "resend"])
def test_the_starter_config_is_valid_and_never_overwritten(tmp_path, provider):
    assert indoubt("init", "--provider", provider, cwd=tmp_path).returncode == 0
    assert indoubt("list", "indoubt.toml", cwd=tmp_path).returncode == 0
    assert indoubt("init", "--start", "true", cwd=tmp_path).returncode == 2


def test_init_takes_a_command(tmp_path):
    done = indoubt("init", "--submit", "echo paid {id}", cwd=tmp_path)
    assert (done.returncode, "The fake stripe saw no call" in done.stdout) == (3, True)
    assert 'submit = { run = "echo paid {id}" }' in (tmp_path / "indoubt.toml").read_text()


def test_a_terminal_gets_one_live_line_and_colour(tmp_path):
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "TERM": "xterm"}
    run = subprocess.Popen(["indoubt", "run", example(tmp_path)], stdout=theirs, stderr=theirs, env=env)
    shown = b""
    while b"resolve-unknown" not in shown:
        shown += os.read(ours, 4096)
    assert run.wait(60) == 0
    os.close(ours)
    os.close(theirs)
    assert b"\x1b[2K" in shown
    assert b"\x1b[32m  pass " in shown
