"""Kills process trees and removes containers. As a script, it does so when the harness goes away, however it ended.

It imports nothing of ours, so that it starts fast and stays small.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import psutil
lazy import docker

MARK = "INDOUBT_TREE"
LABEL = "indoubt.run"
PROJECT_LABEL = "com.docker.compose.project"
_ENGINE_LAG = 1.0  # an engine finishes making a container even if whoever asked for it has died


def kill_tree(mark: str, sessions: Collection[int]) -> list[psutil.Process]:
    """SIGKILL what we started: our sessions, daemons that left them but inherited `mark`, and their children."""
    stopped = stop_tree(mark, sessions)  # first, so that no supervisor sees a worker die and acts on it
    signal_all(stopped, signal.SIGKILL)
    return stopped


def stop_tree(mark: str, sessions: Collection[int]) -> list[psutil.Process]:
    for session in sessions:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(session, signal.SIGSTOP)
    stopped: set[psutil.Process] = set()
    while found := find_tree(mark, sessions) - stopped:
        signal_all(found, signal.SIGSTOP)
        stopped |= found
    return list(stopped)


def find_tree(mark: str, sessions: Collection[int]) -> set[psutil.Process]:
    members: list[psutil.Process] = []
    children: defaultdict[int, list[psutil.Process]] = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (session := os.getsid(pid)) in (0, os.getsid(0)):
                continue  # the kernel's, or the caller's own
            process = psutil.Process(pid)
            if session in sessions or process.environ().get(MARK, "").startswith(mark):
                members.append(process)
            else:
                children[process.ppid()].append(process)
    for member in members:
        members.extend(children.pop(member.pid, ()))
    return set(members)


def signal_all(processes: Collection[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def compose_project(mark: str) -> str:
    return f"indoubt-{mark}"


def remove_container(container: Any) -> None:
    with contextlib.suppress(OSError):  # it has stopped already
        container.kill("SIGKILL")  # podman's forced removal would first wait ten seconds for it
    with contextlib.suppress(OSError):
        container.remove(force=True, v=True)


def remove_labelled(client: Any, label: str) -> None:
    for container in client.containers.list(all=True, filters={"label": label}, ignore_removed=True):
        remove_container(container)
    for kind in (client.networks, client.volumes):
        for thing in kind.list(filters={"label": label}):
            with contextlib.suppress(OSError):
                thing.remove()


def _clear_engine(host: str, mark: str) -> None:
    project = compose_project(mark)
    with contextlib.suppress(docker.errors.DockerException, OSError):
        client = docker.from_env(environment={**os.environ, "DOCKER_HOST": host})
        remove_labelled(client, f"{LABEL}={mark}")
        remove_labelled(client, f"{PROJECT_LABEL}={project}")
        for image in client.api.images():
            for tag in image.get("RepoTags") or ():
                if project in tag:  # Compose names what it builds after the project
                    client.api.remove_image(tag, noprune=True)


def _watch(mark: str, folder: str) -> None:
    sessions: set[int] = set()
    engines: set[str] = set()
    line = ""
    for line in sys.stdin:  # "+pid", "-pid", "@engine" and "." for an orderly end; it ends when the harness does
        if line[0] == "@":
            engines.add(line[1:].strip())
        elif line[0] in "+-":
            (sessions.add if line[0] == "+" else sessions.discard)(int(line[1:]))
    was_cut_short = bool(kill_tree(mark, sessions)) or line != "."
    for host in engines:
        _clear_engine(host, mark)
        if was_cut_short:
            time.sleep(_ENGINE_LAG)
            _clear_engine(host, mark)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(*sys.argv[1:])
