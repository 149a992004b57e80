"""A store started from an image: this machine's Redis, with the libraries that it loads."""

import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from driving import ROOT, edit
from programs import require_program

IMAGE = "localhost/indoubt-redis:test"


@pytest.fixture
def config(podman, tmp_path):
    program = require_program("redis-server")
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True))
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w", dereference=True) as tar:
        for path in [program, *libraries]:
            tar.add(path)
    command = f'CMD ["{program}", "--save", "", "--requirepass", "in-the-image"]'
    folders = ":".join({str(Path(library).parent) for library in libraries})  # the image has no loader's cache
    importing = [
        *podman.inside,
        "podman",
        "--remote",
        "--url",
        podman.env["DOCKER_HOST"],
        "import",
        "--change",
        command,
        "--change",
        f"ENV LD_LIBRARY_PATH={folders}",
    ]
    subprocess.run([*importing, "-", IMAGE], input=archive.getvalue(), check=True, capture_output=True)
    shutil.copytree(ROOT / "tests/stores", tmp_path, dirs_exist_ok=True)
    store = f'image = "{IMAGE}"\nurl = "redis://:in-the-image@{{host}}:{{port}}/0"'
    yield edit(tmp_path / "indoubt.toml", ('url = "{env.STORE_URL}"', store), ("{env.FLAW}", "none"))
    podman.client.images.remove(IMAGE, force=True)


def test_it_is_started_for_the_run_and_removed(podman, config):
    done = podman.run("indoubt", "run", config, "--only", "grant-single-use")
    assert (done.returncode, podman.client.api.containers(all=True)) == (0, []), done.stdout + done.stderr


def test_one_that_never_serves_its_port_is_named(podman, config):
    edit(config, ("[stores.cache]", 'ready_within = "1s"\n\n[stores.cache]\nport = 6380'))
    done = podman.run("indoubt", "run", config, "--only", "grant-single-use")
    assert (done.returncode, "stores.cache.image: The container did not serve port 6380" in done.stderr) == (2, True), (
        done
    )
    assert podman.client.api.containers(all=True) == []
