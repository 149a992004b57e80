"""PostgreSQL and Redis of the tests' own, on loopback. Import a fixture by name to use it."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from driving import eventually
from indoubt.service.ports import reserve_port
from programs import require_program

PASSWORD = "store-pa55word"


def _accepts(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _running(command, is_ready, **options):
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        eventually(lambda: server.poll() is not None or is_ready())
        assert server.poll() is None, f"{command[0]} exited with status {server.returncode}"
        yield
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()


@contextmanager
def running_postgres():
    """Gives the URL of its `postgres` database."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), reverse=True)
    programs = Path(require_program("initdb", *debian)).resolve().parent
    with tempfile.TemporaryDirectory() as name, reserve_port() as claim:
        folder, port = Path(name), str(claim.getsockname()[1])
        (folder / "password").write_text(PASSWORD)
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options |= {"user": "nobody", "extra_groups": []}
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        initdb = "-D data -U indoubt --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        subprocess.run([programs / "initdb", *initdb.split()], check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-N", "200"]
        asking = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
        with _running(command, lambda: subprocess.run(asking).returncode == 0, **options):
            yield f"postgresql://indoubt:{PASSWORD}@127.0.0.1:{port}/postgres"


@contextmanager
def running_redis():
    """Gives its URL."""
    program = require_program("redis-server")
    with tempfile.TemporaryDirectory() as folder, reserve_port() as claim:
        port = claim.getsockname()[1]
        command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", PASSWORD]
        with _running(command, lambda: _accepts(port), cwd=folder):
            yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database. Import `postgres_server` beside it."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server.rpartition('/')[0]}/{name}"


@pytest.fixture
def redis_url():
    with running_redis() as url:
        yield url
