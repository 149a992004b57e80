"""A service that someone else runs and restarts, reaching the fakes at `listen`."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest

from driving import edit, example, indoubt
from indoubt.service.ports import accepts, reserve_port
from indoubt_providers import load_profile

LISTEN = "127.0.0.2" if sys.platform == "linux" else "127.0.0.1"

# Sessions are kept in memory, so a restart forgets them.
LOGIN = """
class Guarded(Handler):
    token = os.urandom(8).hex()

    def parse_request(self):
        if not super().parse_request():
            return False
        if self.path == "/login":
            self.reply(200, {"token": self.token})
        elif self.headers["X-Token"] != self.token:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.reply(401, {})
        else:
            return True


Handler = Guarded
open("pid", "w").write(str(os.getpid()))

if __name__ =="""

SERVICE = """
url = "http://127.0.0.1:PORT"
kill = "sh -c 'kill -9 $(cat pid)'"
login = { http = "GET /login", capture = { token = "$.token" } }
headers = { X-Token = "{token}" }
"""


@pytest.fixture
def config(tmp_path):
    with reserve_port() as first, reserve_port() as second:
        port, stripe = (claim.getsockname()[1] for claim in (first, second))
        config = example(
            tmp_path,
            ('start = "python service.py"', SERVICE.replace("PORT", str(port))),
            ("[gate]", f'[gate]\nlisten = "{LISTEN}"'),
            ("[providers.stripe]", f"[providers.stripe]\nport = {stripe}"),
        )
        edit(tmp_path / "service.py", ("if __name__ ==", LOGIN))
        env = {
            "PORT": str(port),
            "DB": "charges.db",
            "STRIPE_URL": f"http://{LISTEN}:{stripe}",
            "STRIPE_KEY": load_profile("stripe").api_key,
            "no_proxy": "*",
        }
        supervisor = subprocess.Popen(
            ["sh", "-c", 'while :; do "$0" service.py; done', sys.executable],
            cwd=tmp_path,
            env=os.environ | env,
            start_new_session=True,
        )
        yield config
        os.killpg(supervisor.pid, signal.SIGKILL)
        supervisor.wait()


def test_it_passes_and_is_logged_in_to_again_after_each_restart(config):
    done = indoubt("run", config, "--json", "-")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["service_starts"] == 2  # the first was not indoubt's doing


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_forwarded_port_with_nothing_behind_it_is_not_ready(hangs_up):
    async def serve(reader, writer):
        if not hangs_up:
            await reader.read()
        writer.close()

    async def is_ready():
        async with await asyncio.start_server(serve, "127.0.0.1") as server:
            return await accepts(*server.sockets[0].getsockname(), forwarded=True)

    assert asyncio.run(is_ready()) != hangs_up
