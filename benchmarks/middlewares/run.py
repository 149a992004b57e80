"""Installs four third-party idempotency middlewares in FOLDER, serves each on loopback, and probes it.

python benchmarks/middlewares/run.py FOLDER
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from indoubt.service.ports import reserve_port

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent


def install(folder: Path) -> dict[str, list[str | Path]]:
    """Gives each host's command, less its port."""
    python = folder / "venv/bin/python"
    subprocess.run([BIN / "uv", "venv", "-q", "--allow-existing", "-p", sys.executable, folder / "venv"], check=True)
    subprocess.run([BIN / "uv", "pip", "install", "-q", "-p", python, "-r", HERE / "requirements.txt"], check=True)
    for name in ("package.json", "express_host.cjs"):
        shutil.copy(HERE / name, folder)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
    return {
        "asgi-idempotency-header": [python, HERE / "asgi_host.py", "asgi-idempotency-header"],
        "fastapi-idempotency-key": [python, HERE / "asgi_host.py", "fastapi-idempotency-key"],
        "django-idempotency-key": [python, HERE / "django_host.py"],
        "express-idempotency": ["node", folder / "express_host.cjs"],
    }


def wait_for(host: subprocess.Popen[bytes], port: int) -> None:
    while host.poll() is None:
        with socket.socket() as trial:
            if trial.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit(f"{host.args} exited; its log is in the folder")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, command in install(folder).items():
        print(f"\n{name}", flush=True)
        with reserve_port() as claim, (folder / f"{name}.log").open("w") as log:
            port = claim.getsockname()[1]
            host = subprocess.Popen([*command, str(port)], stdout=log, stderr=log)
            try:
                wait_for(host, port)
                probe = [BIN / "indoubt", "probe", HERE / "probe.toml", "--json", folder / f"{name}.json"]
                subprocess.run(probe, env=os.environ | {"HOST_URL": f"http://127.0.0.1:{port}"})
            finally:
                host.kill()
                host.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
