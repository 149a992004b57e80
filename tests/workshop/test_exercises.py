import pytest

from driving import edit, indoubt
from indoubt import load_config, run
from indoubt_workshop.course.lesson import lessons, write_files

FINDINGS = {
    "assume-failure": "duplicate",
    "assume-success": "guessed",
    "random-key": "duplicate",
    "expired-key": "duplicate",
    "changed-payload": "collapsed",
    "email": "duplicate",
    "replayed-grant": "grant_reused",
    "hammered-settlement": "missettled",
    "operators-queue": "misreported",
}


def graded(lesson, folder, fixed):
    write_files(lesson.exercise(fixed=fixed), folder)
    return run(folder)


@pytest.mark.parametrize("name", lessons())
def test_an_exercise_fails_as_copied_and_passes_with_its_fix(tmp_path, name):
    broken = graded(lessons()[name], tmp_path / "broken", fixed=False)
    assert broken.exit_status == 1
    assert FINDINGS[name] in {finding.kind for result in broken.results for finding in result.findings}
    fixed = graded(lessons()[name], tmp_path / "fixed", fixed=True)
    assert {result.verdict for result in fixed.results} == {"pass"}
    assert (tmp_path / "broken/indoubt.toml").read_text() == (tmp_path / "fixed/indoubt.toml").read_text()


@pytest.mark.parametrize("name", ["replayed-grant", "hammered-settlement"])
def test_an_exercise_that_spends_demands_a_charge(tmp_path, name):
    write_files(lessons()[name].exercise(fixed=False), tmp_path)
    assert [table.provider for table in load_config(tmp_path).subjects.values()] == ["stripe"]


def test_a_learner_copies_one_and_fixes_it_and_cannot_lose_the_work(tmp_path):
    copied = indoubt("workshop", "exercise", "3", cwd=tmp_path)
    assert "indoubt run random-key" in copied.stdout
    folder = tmp_path / "random-key"
    for name in ("service.py", "indoubt.toml"):
        assert "indoubt.toml is right as it is" in (folder / name).read_text()
    work = edit(folder / "service.py", ("key=str(uuid4())", "key='mine-' + id")).read_text()
    assert indoubt("run", "random-key", cwd=tmp_path).returncode == 0

    (folder / "indoubt.toml").unlink()
    again = indoubt("workshop", "exercise", "random-key", folder, "--solution")
    assert again.returncode == 2
    assert "already there, so nothing was written" in again.stderr
    assert (folder / "service.py").read_text() == work
    assert not (folder / "indoubt.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["exercise", "10"], "9  operators-queue"),
        (["exercise", "1", "taken/below"], "taken/below: cannot write there"),
        (["--port=70000"], "--port: expected 0 to 65535"),
    ],
)
def test_bad_usage_is_explained(tmp_path, arguments, message):
    (tmp_path / "taken").touch()
    done = indoubt("workshop", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
