import json
import signal
import socket
import subprocess

import psutil
import pytest

from driving import edit, eventually, example, indoubt

# Leaves a child that ignores signals and a daemon in a session of its own, then becomes the real service.
UNRULY = """
import os, runpy, signal, time

def linger():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open("pids", "a") as pids:
        print(os.getpid(), file=pids)
    time.sleep(300)
    os._exit(0)

with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
if not os.fork():
    linger()
if not os.fork():
    os.setsid()
    if not os.fork():
        linger()
    os._exit(0)
runpy.run_path("service.py", run_name="__main__")
"""


def unruly(folder, *replacements):
    (folder / "unruly.py").write_text(UNRULY)
    (folder / "pids").touch()
    return example(folder, ("service.py", "unruly.py"), *replacements)


def started(folder):
    return [int(pid) for pid in (folder / "pids").read_text().split()]


def survivors(folder):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in started(folder) if alive(pid)]


def test_each_kill_takes_the_whole_tree(tmp_path):
    config = unruly(tmp_path)
    refuse_leftovers = 'import psutil\nassert not [p for p in open("pids") if psutil.pid_exists(int(p)) and '
    refuse_leftovers += 'psutil.Process(int(p)).status() != "zombie"]\n'
    (tmp_path / "unruly.py").write_text(refuse_leftovers + UNRULY)
    assert indoubt("run", config).returncode == 0
    assert len(started(tmp_path)) == 9
    assert survivors(tmp_path) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_harness(tmp_path, ending):
    config = unruly(tmp_path, ("300ms", "60s"))
    (scratch := tmp_path / "scratch").mkdir()
    harness = subprocess.Popen(
        ["env", f"TMPDIR={scratch}", "indoubt", "run", config], stderr=subprocess.PIPE, text=True
    )
    assert any("quiet period" in line for line in harness.stderr)
    assert len(survivors(tmp_path)) == 3
    harness.send_signal(ending)
    assert "Traceback" not in harness.communicate()[1]
    eventually(lambda: not survivors(tmp_path) and not any(scratch.iterdir()))


def test_a_second_interrupt_ends_at_once_and_leaves_nothing(tmp_path):
    never_done = "[service]\nkill = \"sh -c 'echo $$ >> pids; exec sleep 300'\""
    config = unruly(tmp_path, ("300ms", "60s"), ("[service]", never_done))
    harness = subprocess.Popen(["indoubt", "run", config], stderr=subprocess.PIPE, text=True)
    assert any("quiet period" in line for line in harness.stderr)
    harness.terminate()
    eventually(lambda: len(survivors(tmp_path)) == 4)
    eventually(lambda: harness.terminate() or harness.poll())
    assert (harness.returncode, "Traceback" in harness.communicate()[1]) == (130, False)
    eventually(lambda: not survivors(tmp_path))


def test_a_service_that_does_not_start_is_reported_with_the_end_of_its_log(tmp_path):
    config = example(tmp_path, ("[env]", '[env]\nSHOP = "{env.SHOP}"'))
    (tmp_path / "service.py").write_text(
        'import os\nprint("noise\\n" * 100_000)\nraise SystemExit("no database \\x1b[2J" + os.environ["SHOP"])'
    )
    done = indoubt("run", config, env={"SHOP": "hunter2hunter2"})
    assert done.returncode == 3
    assert "The service did not start: it exited with status 1." in done.stdout
    assert "no database \\x1b[2J***" in done.stdout
    assert len(done.stdout) < 10_000


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ('start = "no-such-program"', "Cannot run `no-such-program`"),
        ('start = "true"', "it exited with status 0 and left nothing running"),
        ('start = "sleep 60"\nready_within = "300ms"', "to accept connections"),
        ('start = "python service.py"\nready = "GET /nothing"\nready_within = "5s"', "`GET /nothing` to succeed"),
        ('start = { web = "python service.py", jobs = "false" }', "`jobs` exited with status 1"),
        ('start = "python service.py"\nsetup = "sh -c \'echo no schema >&2; exit 4\'"', "no schema"),
    ],
)
def test_each_way_not_to_start_is_named(tmp_path, start, message):
    done = indoubt("run", example(tmp_path, ('start = "python service.py"', start)))
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)
    assert message in done.stdout


def test_a_stranger_on_the_port_is_sent_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        url = f'[service]\nurl = "http://127.0.0.1:{stranger.getsockname()[1]}"'
        done = indoubt("run", example(tmp_path, ("[service]", url)))
        with stranger.accept()[0] as connection:
            assert connection.recv(1) == b""
    assert done.returncode == 3
    assert "already listening" in done.stdout


def test_a_kill_command_of_the_users_own(tmp_path):
    config = example(tmp_path, ("[service]", "[service]\nkill = \"sh -c 'kill -9 $(cat pid)'\""))
    edit(tmp_path / "service.py", ("db_lock =", 'open("pid", "w").write(str(os.getpid()))\ndb_lock ='))
    done = indoubt("run", config, "--json", "-")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["service_starts"] == 3


def test_a_folder_with_spaces_and_accents(tmp_path):
    assert indoubt("run", example(tmp_path / "caisse d'\u00e9t\u00e9"), "--only", "crash-before-ack").returncode == 0
