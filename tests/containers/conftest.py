"""podman's API service, with storage and a network namespace of its own, so that the machine's stay as they are."""

import contextlib
import io
import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from driving import eventually
from programs import missing, require_program

CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile={files}:{files}", "nproc=4096:4096"]
log_driver = "k8s-file"

[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "{folder}/tmp"

[network]
network_backend = "netavark"
network_config_dir = "{folder}/networks"
"""
STORAGE_CONF = '[storage]\ndriver = "vfs"\ngraphroot = "{folder}/root"\nrunroot = "{folder}/run"\n'


class Podman:
    image = "localhost/indoubt-python:test"
    python = os.path.realpath(sys.executable)
    # The image holds only links into these, so it takes no time to make.
    mounts = tuple(f"{path}:{path}:ro" for path in dict.fromkeys(["/usr", os.path.realpath(sys.base_prefix)]))
    own_address = "192.0.2.1"  # exists only inside the namespace

    def __init__(self, pid, socket):
        import docker

        self.inside = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        self.env = {**os.environ, "DOCKER_HOST": f"unix://{socket}"}
        self.client = docker.DockerClient(self.env["DOCKER_HOST"])

    def run(self, *arguments):
        command = [*self.inside, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=120)

    def spawn(self, *arguments):
        return subprocess.Popen([*self.inside, *map(str, arguments)], env=self.env, stderr=subprocess.PIPE, text=True)

    def leftovers(self):
        api = self.client.api
        networks = [network for network in api.networks() if "indoubt" in network["Name"]]
        images = [image for image in api.images() if set(image["RepoTags"] or ()) - {self.image}]
        return [*api.containers(all=True), *networks, *(api.volumes()["Volumes"] or ()), *images]


def root_files():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in ("bin", "lib", "lib64"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, f"usr/{name}"
            tar.addfile(link)
    return archive.getvalue()


@pytest.fixture(scope="session")
def podman():
    if os.geteuid():
        pytest.skip("a network namespace for podman needs root")  # which no install script can supply
    for program in ("podman", "runc", "unshare", "nsenter", "ip"):
        require_program(program)
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="podman-"))  # short, as a socket's path must be
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        files = min(4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        env = dict(os.environ)
        for name, text in {"CONTAINERS_CONF": CONTAINERS_CONF, "CONTAINERS_STORAGE_CONF": STORAGE_CONF}.items():
            (folder / name).write_text(text.format(folder=folder, files=files))
            env[name] = str(folder / name)
        socket, log = folder / "api.sock", folder / "log"
        script = f"ip link set lo up && ip address add {Podman.own_address}/32 dev lo && "
        script += f"exec podman system service --time=0 unix://{socket}"
        with log.open("w") as output:
            service = subprocess.Popen(["unshare", "--net", "sh", "-c", script], env=env, stdout=output, stderr=output)
        stack.callback(service.wait)
        stack.callback(service.terminate)
        eventually(lambda: socket.exists() or service.poll() is not None)
        if service.returncode is not None:
            missing(f"podman's service does not start: {log.read_text()}")
        engine = Podman(service.pid, socket)
        stack.callback(engine.client.close)
        stack.callback(subprocess.run, [*engine.inside, "podman", "rm", "-af", "-t0"], env=env, capture_output=True)

        def must(*arguments, given=None):
            done = subprocess.run([*engine.inside, "podman", *arguments], env=env, input=given, capture_output=True)
            if done.returncode:
                missing(f"podman cannot run containers here: {done.stderr.decode()}")

        must("import", "--change", "ENV PYTHONPATH=/app", "-", engine.image, given=root_files())
        mounts = [f"--volume={mount}" for mount in engine.mounts]
        must("run", "--rm", "--network=host", *mounts, engine.image, engine.python, "-c", "import sqlite3, ssl")
        yield engine
