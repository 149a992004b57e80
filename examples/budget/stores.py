"""Runs a command with DATABASE_URL and REDIS_URL set to a PostgreSQL and a Redis that last as long as it does.

python stores.py indoubt run
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psycopg
import redis


def find(program: str) -> Path:
    """Debian keeps PostgreSQL's server programs off PATH."""
    found = shutil.which(program) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"), default=None)
    if not found:
        raise FileNotFoundError(f"{program} is not installed")
    return Path(found)


@contextmanager
def running() -> Iterator[dict[str, str]]:
    """Starts both on loopback, with no password, and gives their variables."""
    initdb, postgres, redis_server = map(find, ("initdb", "postgres", "redis-server"))
    with tempfile.TemporaryDirectory(prefix="budget-") as folder, ExitStack() as servers:
        how: dict[str, Any] = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL does not run as root
            shutil.chown(folder, "nobody")
            how |= {"user": "nobody", "group": 65534, "extra_groups": []}
        subprocess.run(
            [initdb, "-D", "pg", "-U", "budget", "-A", "trust", "-E", "UTF8", "--no-sync"], check=True, **how
        )

        port = _free_port()
        database_url = f"postgresql://budget@127.0.0.1:{port}/postgres"
        command = [postgres, "-D", "pg", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "log_min_messages=panic"]
        servers.enter_context(_server(command, lambda: psycopg.connect(database_url).close(), how))

        port = _free_port()
        redis_url = f"redis://127.0.0.1:{port}/0"
        command = [redis_server, "--bind", "127.0.0.1", "--port", port, "--save", ""]
        servers.enter_context(_server(command, lambda: redis.Redis.from_url(redis_url).ping(), how))
        yield {"DATABASE_URL": database_url, "REDIS_URL": redis_url}


@contextmanager
def _server(command: list[Path | str], greet: Callable[[], object], how: dict[str, Any]) -> Iterator[None]:
    with subprocess.Popen(command, **how) as process:
        try:
            deadline = time.monotonic() + 60
            while True:
                try:
                    greet()
                    break
                except psycopg.OperationalError, redis.ConnectionError:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)
            yield
        finally:
            process.send_signal(signal.SIGINT)  # on SIGTERM, PostgreSQL would wait for its clients


def _free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped too
    try:
        with running() as variables:
            sys.exit(subprocess.run(sys.argv[1:], env=os.environ | variables).returncode)
    except FileNotFoundError as error:
        sys.exit(str(error))
