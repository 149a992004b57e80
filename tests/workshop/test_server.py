"""Who may command the workshop, and what it leaves behind."""

import json
import os
import signal
from contextlib import closing, suppress
from http.client import HTTPConnection

import psutil
import pytest

from driving import eventually, indoubt
from workshop.hosting import hosted


def ask(workshop, command=None, path="/room", **changed):
    own = {"Host": workshop.host, "Origin": f"http://{workshop.host}", "X-Token": workshop.token, "X-Revision": "0"}
    headers = own | {name.replace("_", "-"): value for name, value in changed.items()}
    with closing(HTTPConnection(workshop.host, timeout=60)) as connection:
        method = "GET" if command is None else "POST"
        connection.request(method, path, command, {name: value for name, value in headers.items() if value})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


@pytest.mark.parametrize(
    ("command", "changed", "status"),
    [
        ("guess:right", {"Origin": "http://elsewhere.test"}, 403),
        ("guess:right", {"Origin": "http://127.0.0.1"}, 403),
        ("guess:right", {"Origin": None}, 403),
        ("guess:right", {"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        ("guess:right", {"X_Token": None}, 403),
        ("guess:right", {"X_Token": "wröng"}, 403),
        (None, {"X_Token": None}, 403),
        (None, {"Origin": "null"}, 403),
        ("guess:right", {"X_Revision": "7"}, 200),
        ("apply-fix", {}, 400),
        (b"\xff", {}, 400),
        ("x" * 2000, {}, 413),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_foreign_stale_or_untimely_command_does_nothing(workshop, command, changed, status):
    assert ask(workshop, command, **changed)[0] == status
    assert json.loads(ask(workshop)[1])["revision"] == 0


def test_the_page_has_a_strict_policy_and_does_not_give_the_token_away(workshop):
    status, page, headers = ask(workshop, path="/", X_Token=None, Origin=None)
    assert status == 200
    assert workshop.token not in page
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_everything_listens_on_loopback(workshop):
    processes = [psutil.Process(workshop.process.pid), *workshop.children]
    sockets = [one for process in processes for one in process.net_connections() if one.status == psutil.CONN_LISTEN]
    assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}


def test_a_port_that_is_taken_is_a_usage_error(workshop):
    done = indoubt("workshop", "--no-browser", "--port", workshop.host.partition(":")[2])
    assert done.returncode == 2
    assert "--port: cannot listen" in done.stderr


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda one: one.name)
def test_nothing_is_left_of_a_workshop_that_ends_while_holding_a_request(tmp_path, ending):
    with hosted("--lesson=email", env={**os.environ, "TMPDIR": str(tmp_path)}) as workshop:
        ask(workshop, "guess:right")
        assert "email request is held" in ask(workshop, "move:go", X_Revision="1")[1]
        children = workshop.children
        assert workshop.services and any(tmp_path.iterdir())
        workshop.process.send_signal(ending)
        assert workshop.process.wait(30) == (-ending if ending == signal.SIGKILL else 0)
    eventually(lambda: not any(map(is_alive, children)) and not any(tmp_path.iterdir()))
