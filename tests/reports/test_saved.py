"""A saved run is reported again with nothing running."""

import json
import subprocess
import sys

import pytest

from driving import BROKEN_SHOP, broken_shop, indoubt
from indoubt.report.saved import from_json, to_json
from reports.runs import accepted, hostile

FORMATS = ("json", "junit", "html", "markdown")


def test_every_report_of_a_saved_run_equals_the_original(tmp_path):
    config = broken_shop(tmp_path / "shop")
    first = indoubt("run", config, *(f"--{name}=first/{name}" for name in FORMATS), cwd=tmp_path)
    config.unlink()
    again = indoubt("report", "first/json", *(f"--{name}=again/{name}" for name in FORMATS), cwd=tmp_path)
    assert (first.returncode, again.returncode) == (1, 1), first.stderr + again.stderr
    assert again.stdout == first.stdout
    for name in FORMATS:
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()


@pytest.mark.parametrize("change", [accepted, hostile])
def test_nothing_is_lost_in_saving(broken, change):
    run = change(broken)
    read = from_json(to_json(run).encode())
    assert read.history.events == run.history.events
    assert vars(read) | {"history": None} == vars(run) | {"history": None}


def test_fields_with_defaults_may_be_missing_and_unknown_ones_are_ignored(saved):
    document = json.loads(saved) | {"later": 1}
    del document["notes"], document["results"][0]["known"]
    document["history"][0]["later"] = 1
    assert from_json(json.dumps(document)).exit_status == 1


def changed(**entries):
    return lambda saved: json.dumps(json.loads(saved) | entries)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda saved: saved[: len(saved) // 2], "cut short"),
        (lambda saved: "", "cut short"),
        (lambda saved: "[" * 100_000, "not a run"),
        (lambda saved: "[1]", "no `format`"),
        (lambda saved: '{"format": 1, "measured": {}}', "no `config`"),
        (changed(format=2), "format 2, and this indoubt reads 1; upgrade"),
        (changed(results=[{"scenario": "x", "subject": "y", "verdict": "great"}]), "results.0.verdict"),
        (changed(history=[{"type": "teleported"}]), "history.0"),
        (changed(history=[]), "events that its history does not hold"),
    ],
)
def test_a_file_that_is_no_whole_run_is_bad_usage(saved, tmp_path, damage, complaint):
    (tmp_path / "run.json").write_text(damage(saved))
    done = indoubt("report", "run.json", "--html=report.html", cwd=tmp_path)
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith("indoubt: run.json: ")
    assert complaint in done.stderr
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent.json"], "No such file"),
        (["run.json", "--html=run.json"], "would overwrite the input"),
        (["run.json", "--html=out", "--junit=./out"], "is written there too"),
        (["run.json", "--html=-", "--junit=-"], "is written there too"),
    ],
)
def test_no_file_is_lost_to_a_slip(saved, tmp_path, arguments, complaint):
    (tmp_path / "run.json").write_text(saved)
    done = indoubt("report", *arguments, cwd=tmp_path)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert (tmp_path / "run.json").read_text() == saved


def test_standard_output_holds_only_the_report_in_utf8(broken, tmp_path):
    (tmp_path / "run.json").write_text(to_json(accepted(broken)))
    done = indoubt("report", "run.json", "--markdown=-", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert done.stdout.startswith("## indoubt")
    assert "✅" in done.stdout


def imported_by(*arguments):
    program = "import atexit, sys, indoubt.cli; atexit.register(lambda: print(*sys.modules)); indoubt.cli.main()"
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_a_format_that_is_not_asked_for_is_not_imported():
    formats = {f"indoubt.report.{name}" for name in ("html", "junit", "markdown", "saved")}
    assert not imported_by("--help") & {"jinja2", "pydantic", *formats}
    assert imported_by("run", BROKEN_SHOP / "fixed.toml", "--only=crash-before-ack", "--junit=-") & formats == {
        "indoubt.report.junit"
    }
