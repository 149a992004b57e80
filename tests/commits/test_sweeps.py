import asyncio
import os
import shutil
import sys
from pathlib import Path

import pytest

import indoubt
from driving import edit
from indoubt import Interrupted, only
from indoubt.commits.watch import watch_commits
from programs import missing, require_program
from verdicts.reading import explain

GRANT, SETTLE, SAVED = "grant-under-kill", "settle-under-kill", "saved-reply"


@pytest.fixture
def sweep(tmp_path, request):
    def run(scenario, traits, *replacements, config="indoubt.toml", **environ):
        shutil.copytree(Path(__file__).parent, tmp_path, dirs_exist_ok=True)
        edit(tmp_path / config, *replacements)
        if "postgres" in traits:
            store = f'[stores.db]\nurl = "{request.getfixturevalue("postgres_url")}"\n\n[env]'
            edit(tmp_path / config, ("[env]", store), ("{data_dir}/bank.db", "{db.url}"))
        elif sys.platform != "linux":
            pytest.skip("strace runs only on Linux")
        else:
            require_program("strace")
        loaded = indoubt.load_config(tmp_path / config, {**os.environ, "TRAITS": traits, **environ})
        finished = indoubt.run(loaded, only=[scenario])
        if any("could not attach" in result.reason for result in finished.results):
            missing(finished.results[0].reason)
        return finished

    return run


def kinds(run):
    return [finding.kind for finding in run.results[0].findings]


def points(run):
    return [kill.where for kill in only(Interrupted, run.history.events)]


@pytest.mark.parametrize("scenario", [GRANT, SETTLE, SAVED])
@pytest.mark.parametrize("traits", ["wal", "delete", "postgres", "postgres beats"])
def test_a_correct_service_passes(sweep, scenario, traits):
    run = sweep(scenario, traits)
    assert run.results[0].verdict == "pass", explain(run)


@pytest.mark.parametrize(
    ("scenario", "traits"),
    [
        (SETTLE, "wal finishes_later"),
        (SETTLE, "postgres reclaims"),
        (SETTLE, "wal beats"),
        (SAVED, "persist"),
    ],
)
def test_so_does_one_of_another_design(sweep, scenario, traits):
    run = sweep(scenario, traits)
    assert run.results[0].verdict == "pass", explain(run)


@pytest.mark.parametrize(
    ("scenario", "traits", "kind"),
    [
        (GRANT, "wal two_phases", "indistinct"),
        (GRANT, "delete acts_first", "duplicate"),
        (GRANT, "postgres acts_first", "duplicate"),
        (GRANT, "postgres answers_first", "grant_reused"),
        (GRANT, "delete answers_first", "grant_reused"),
        (GRANT, "wal writes_behind", "grant_reused"),
        (SETTLE, "wal torn", "missettled"),
        (SETTLE, "delete marks_last", "missettled"),
        (SETTLE, "postgres torn beats", "missettled"),
        (SETTLE, "postgres releases_first", "missettled"),
        (SAVED, "wal calls_again", "resent"),
        (SAVED, "delete saves_late", "stuck"),
        (SAVED, "postgres calls_again", "resent"),
    ],
)
def test_each_flaw_is_caught(sweep, scenario, traits, kind):
    run = sweep(scenario, traits)
    assert kind in kinds(run), explain(run)


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_postgres_is_killed_before_its_commit_and_after(sweep, protocol):
    run = sweep(SETTLE, f"postgres {protocol}")
    assert [where.split(" UPDATE")[0] for where in points(run)] == [
        "before the commit of",
        "after the commit of",
        "once its work was done",
    ]
    restarted = [reply for reply in only(indoubt.Replied, run.history.events) if reply.label == "after the restart"]
    assert [reply.captured["reserved"] > 0 for reply in restarted] == [True, False, False]


def test_a_command_is_killed_at_its_commits(sweep):
    assert sweep(GRANT, "delete", config="commands.toml").results[0].verdict == "pass"
    run = sweep(GRANT, "wal two_phases", config="commands.toml")
    assert ("at a sync of bank.db-wal" in points(run), kinds(run)) == (True, ["indistinct"]), explain(run)


def test_a_child_process_is_watched_too(sweep):
    run = sweep(SETTLE, "wal torn", ('"python bank.py"', "\"sh -c 'python bank.py; true'\""))
    assert kinds(run) == ["missettled"], explain(run)


def test_a_kill_that_misses_is_inconclusive(sweep):
    run = sweep(GRANT, "postgres", ("[service]", '[service]\nkill = "true"'))
    assert (run.results[0].verdict, "did not land" in run.results[0].reason) == ("inconclusive", True), explain(run)


@pytest.mark.parametrize(
    ("scenario", "traits", "reason"),
    [(GRANT, "wal unsynced", "No commit was seen"), (SAVED, "wal beats", "also commits by itself")],
)
def test_a_sweep_with_no_commit_to_go_by_is_skipped(sweep, scenario, traits, reason):
    result = sweep(scenario, traits).results[0]
    assert (result.verdict, reason in result.reason) == ("skipped", True), result


def test_a_url_that_insists_on_ssl_is_left_alone_and_named():
    url = "postgresql://app@127.0.0.1/app?sslmode=require"
    config = indoubt.load_config(Path(__file__).parent, {"TRAITS": "", "PATH": ""})

    async def watched():
        async with watch_commits(config, None, {"db": url}) as watch:
            return watch

    watch = asyncio.run(watched())
    assert (watch.stores, "insists on SSL" in watch.blind_spots[-1]) == ({"db": url}, True)


def test_without_strace_or_postgres_it_says_what_is_needed(sweep):
    result = sweep(GRANT, "wal", PATH=str(Path(sys.executable).parent)).results[0]
    assert (result.verdict, "`strace` on PATH" in result.reason) == ("skipped", True)


def test_saved_reply_concerns_only_an_operation_that_declares_it(sweep):
    with pytest.raises(indoubt.ConfigError, match="no chosen scenario applies"):
        sweep(SAVED, "wal", ("saves_reply = true", ""))
