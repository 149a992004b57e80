import json
import os
import re
import socket
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from driving import broken_shop, edit, example, indoubt
from indoubt.vocabulary import FIVE_CHECKS

# Notes who runs where.
SETUP = """
import os, sys
store = sys.argv[1]
with open("runs", "a") as runs:
    print(store, os.environ.get("PYTEST_XDIST_WORKER"), os.environ["PORT"], os.environ["DB"], file=runs)
"""
KNOWN = '\n[[known]]\nscenario = "{}"\nkind = "{}"\nreason = "fix planned"\n'


def run_pytest(folder, *arguments, env=None):
    environ = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")} | (env or {})
    command = [sys.executable, "-m", "pytest", "-rA", *arguments]
    return subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True, timeout=180)


def outcomes(done):
    return {name: word for word, name in re.findall(r"^(PASSED|FAILED|XFAIL) \S*::(\S+)", done.stdout, re.M)}


def counted(config, store="shared", operations=1):
    """Makes the config log each fresh service, and gives it several operations."""
    (config.parent / "note.py").write_text(SETUP)
    text = edit(config, ("[service]", f'[service]\nsetup = "python note.py {store}"')).read_text()
    operation = text[text.index("[operations.") :]
    config.write_text(text + "".join(operation.replace("ons.charge", f"ons.other{n}") for n in range(1, operations)))
    return config


def runs(folder):
    return [line.split() for line in (folder / "runs").read_text().splitlines()]


def test_collecting_starts_nothing(tmp_path):
    counted(example(tmp_path))
    done = run_pytest(tmp_path, "indoubt.toml", "--collect-only", "-q")
    assert done.stdout.splitlines()[:5] == [f"indoubt.toml::{check}:charge" for check in FIVE_CHECKS]
    assert not (tmp_path / "runs").exists()


def test_selected_tests_share_one_service_and_the_rest_do_not_run(tmp_path):
    counted(example(tmp_path), operations=2)
    done = run_pytest(tmp_path, "indoubt.toml", "-k", "(crash or retry-unknown) and charge", "--indoubt-reports=out")
    assert outcomes(done) == {"crash-before-ack:charge": "PASSED", "retry-unknown:charge": "PASSED"}
    assert len(runs(tmp_path)) == 1
    saved = json.loads((tmp_path / "out/indoubt.json").read_text())
    assert (len(saved["results"]), saved["service_starts"]) == (2, 2)
    assert "crash-before-ack" in (tmp_path / "out/indoubt.html").read_text()


def test_failures_show_the_finding_and_can_be_rerun(tmp_path):
    broken_shop(tmp_path)
    done = run_pytest(tmp_path, "indoubt.toml", "--junitxml=junit.xml")
    assert done.returncode == 1
    assert list(outcomes(done).values()).count("PASSED") == 2
    assert "stripe charged twice" in done.stdout
    assert ".py:" not in done.stdout
    failures = {
        case.get("name"): case.find("failure").get("message")
        for case in ElementTree.parse(tmp_path / "junit.xml").iterfind(".//testcase[failure]")
    }
    assert "duplicate" in failures["retry-unknown:charge"]
    assert "inconclusive" in failures["resolve-unknown:charge"]

    assert outcomes(run_pytest(tmp_path, "indoubt.toml", "--lf")) == dict.fromkeys(failures, "FAILED")
    assert outcomes(run_pytest(tmp_path, "indoubt.toml", "-x")) == {"crash-before-ack:charge": "FAILED"}


@pytest.mark.parametrize(
    ("replacements", "options", "status", "words"),
    [
        ([("require =", "# require ="), ("status = { http", "# status = { http")], [], 0, "3 passed, 2 skipped"),
        ([("require =", "# require ="), ("status = { http", "# status = { http")], ["--indoubt-strict"], 1, "2 failed"),
        ([("status = { http", "# status = { http")], [], 1, "It needs a `status` step. It is required by"),
        ([("service.py", "absent.py")], [], 1, "5 failed"),
        (
            [("service.py", "absent.py"), ("require =", "#"), ("status = { http", "# { http")],
            ["-k", "crash"],
            1,
            "did not start",
        ),
        ([("quiet", "quite")], [], 2, "service.quite: unknown key; did you mean `quiet`?"),
    ],
)
def test_nothing_unproven_is_green(tmp_path, replacements, options, status, words):
    example(tmp_path, *replacements)
    done = run_pytest(tmp_path, "indoubt.toml", *options)
    assert (done.returncode, words in done.stdout, "Traceback" in done.stdout) == (status, True, False)


def test_an_unrelated_run_collects_no_config_and_imports_nothing_heavy(tmp_path):
    counted(example(tmp_path))
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_it():\n"
        "    heavy = ('indoubt', 'mitmproxy', 'pydantic', 'aiohttp', 'rich', 'psutil', 'jinja2')\n"
        "    loaded = {m for m in sys.modules if m.startswith(heavy) and not m.startswith('indoubt.pytest_plugin')}\n"
        "    assert loaded == {'indoubt'}\n"
    )
    assert outcomes(run_pytest(tmp_path)) == {"test_it": "PASSED"}


def test_pytest_does_not_recompile_the_harness(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import indoubt.api\ndef test_it():\n    assert type(indoubt.api.__loader__).__name__ == 'SourceFileLoader'\n"
    )
    assert outcomes(run_pytest(tmp_path)) == {"test_it": "PASSED"}


def test_a_listed_config_runs_despite_testpaths_and_a_mistyped_one_is_an_error(tmp_path):
    example(tmp_path)
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_other.py").write_text("def test_it(): assert 1")
    (tmp_path / "pytest.ini").write_text("[pytest]\ntestpaths = tests\nindoubt_files = indoubt.toml\n")
    assert "6 tests collected" in run_pytest(tmp_path, "--collect-only").stdout
    assert "WorkStealing" in run_pytest(tmp_path, "tests", "-v", "-n", "1", "--dist", "worksteal").stdout
    mistyped = run_pytest(tmp_path, "-o", "indoubt_files=indobut.toml")
    assert (mistyped.returncode, "`indobut.toml` matches no file" in mistyped.stderr) == (4, True)


def test_a_known_finding_of_one_operation_is_not_stale_for_the_others(tmp_path):
    config = counted(broken_shop(tmp_path), operations=2)
    text = config.read_text().replace(
        '[operations.other1]\npolicy = "no-duplicates"', '[operations.other1]\npolicy = "no-omissions"'
    )
    config.write_text(text + KNOWN.format("retry-unknown", "duplicate"))
    saved = json.loads(indoubt("run", config, "--only", "retry-unknown", "--json", "-").stdout)
    assert ["duplicate" in [one["kind"] for one in result["findings"]] for result in saved["results"]] == [True, False]
    assert not any(result["stale"] for result in saved["results"])


def test_known_findings_do_not_fail_and_a_fixed_one_is_reported(tmp_path):
    config = broken_shop(tmp_path)
    config.write_text(config.read_text() + KNOWN.format("crash-before-ack", "guessed"))
    assert indoubt("run", config).returncode == 1

    # Listing one kind brings out the next, until all are listed.
    while (done := indoubt("run", config, "--json", "-")).returncode == 1:
        new = [
            (result["scenario"], finding["kind"])
            for result in json.loads(done.stdout)["results"]
            for finding in result["findings"]
            if not finding["known"]
        ]
        assert new
        config.write_text(config.read_text() + "".join(KNOWN.format(*entry) for entry in new))
    assert done.returncode == 0
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]][:2] == ["fail", "fail"]
    assert "2 passed, 3 xfailed" in run_pytest(tmp_path, "indoubt.toml").stdout

    edit(config, ("shop.py broken", "shop.py fixed"))
    stale = "The known `duplicate` finding of retry-unknown did not reproduce."
    for done in indoubt("run", config), run_pytest(tmp_path, "indoubt.toml"):
        assert (done.returncode, stale in done.stdout) == (0, True)


@pytest.mark.parametrize("dist", [[], ["--dist", "worksteal"], ["--dist", "loadfile"]])
def test_a_config_stays_on_one_worker_by_default(tmp_path, dist):
    counted(example(tmp_path), operations=2)
    done = run_pytest(tmp_path, "indoubt.toml", "-n", "2", *dist)
    assert list(outcomes(done).values()) == ["PASSED"] * 10
    assert len(runs(tmp_path)) == 1


@pytest.mark.parametrize(("store", "header"), [("db-{worker}", ""), ("own", "parallel = true\n")])
def test_a_config_that_keeps_workers_apart_is_split_by_operation(tmp_path, store, header):
    config = counted(example(tmp_path), store, operations=3)
    config.write_text(header + config.read_text())
    assert list(outcomes(run_pytest(tmp_path, "indoubt.toml", "-n", "2")).values()) == ["PASSED"] * 15
    first, second = runs(tmp_path)
    assert [one != other for one, other in zip(first, second, strict=True)] == [not header, True, True, True]


@pytest.fixture
def socket_gateway(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert any("Entering Accept loop" in line for line in server.stdout)
            yield address
        finally:
            server.kill()


def test_verdicts_are_equal_on_workers_and_over_a_socket_gateway(tmp_path, socket_gateway):
    counted(broken_shop(tmp_path), "db-{worker}", operations=2)
    (tmp_path / "pytest.ini").write_text("[pytest]\nindoubt_files = indoubt.toml\n")
    alone = outcomes(run_pytest(tmp_path))
    assert sorted(alone.values()) == ["FAILED"] * 6 + ["PASSED"] * 4
    assert outcomes(run_pytest(tmp_path, "-n", "2")) == alone
    (tmp_path / "runs").unlink()
    remote = run_pytest(tmp_path, "-d", "--tx", f"socket={socket_gateway}//chdir={tmp_path}", "--tx", "popen")
    assert outcomes(remote) == alone
    assert {store for store, *_ in runs(tmp_path)} == {"db-0", "db-1"}


def test_the_libraries_own_warnings_do_not_fail_a_strict_pytest(tmp_path):
    done = run_pytest(example(tmp_path, name="smtp").parent, "indoubt.toml", "-k", "crash-before-ack", "-W", "error")
    assert list(outcomes(done).values()) == ["PASSED"], done.stdout
