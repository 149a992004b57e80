"""Every container of a run starts here, so that none can outlive it. All calls block: make them in a thread."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy from docker.errors import DockerException, ImageNotFound
lazy from testcontainers.core.docker_client import DockerClient

from indoubt.errors import ConfigError, Inconclusive
from indoubt.service import warden
from indoubt.service.processes import Workspace

Volume = tuple[str | Path, str | Path, str]  # the path here, the path inside, and "ro" or "rw"

_LOOPBACK = "127.0.0.1"
_NO_EXTRA = 'Containers need testcontainers: install indoubt with its `containers` extra (pip install ".[containers]").'
_NO_ENGINE = (
    "No container engine answers at {}. Start Docker, or run `podman system service --time=0` "
    "and set DOCKER_HOST to its socket."
)


@contextlib.contextmanager
def _trying_to(what: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        cause = str(getattr(error, "explanation", None) or error)
        raise Inconclusive(f"The container engine could not {what}.", cause) from None


class Container:
    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    @property
    def labels(self) -> dict[str, str]:
        return dict(self._wrapped.labels)

    @property
    def env(self) -> dict[str, str]:
        return _variables(self._wrapped.attrs)

    @property
    def is_on_host_network(self) -> bool:
        return bool(self._wrapped.attrs["HostConfig"]["NetworkMode"] == "host")

    def address(self, port: int) -> tuple[str, int]:
        """Where this machine reaches one of its `ports`. That may accept connections before the program does."""
        with _trying_to("inspect a container"):
            self._wrapped.reload()
        if not (bindings := self._wrapped.ports.get(f"{port}/tcp")):
            raise Inconclusive(f"The container stopped, or does not publish port {port}.", self.log())
        return _LOOPBACK, int(bindings[0]["HostPort"])

    def start(self) -> None:
        with _trying_to("start the container"):
            self._wrapped.start()

    def kill(self) -> None:
        with _trying_to("kill the container"):
            try:
                self._wrapped.kill("SIGKILL")
            except OSError:
                if self.exit_status() is None:
                    raise

    def wait(self) -> int:
        with _trying_to("watch the container"):
            return int(self._wrapped.wait()["StatusCode"])

    def exit_status(self) -> int | None:
        """None while it runs."""
        with _trying_to("inspect a container"):
            self._wrapped.reload()
        state = self._wrapped.attrs["State"]
        return None if state["Running"] else int(state["ExitCode"])

    def log(self) -> str:
        """Of all its starts. Empty where the engine keeps none."""
        with contextlib.suppress(OSError):
            return str(self._wrapped.logs().decode(errors="replace"))
        return ""

    def remove(self) -> None:
        warden.remove_container(self._wrapped)


class Engine:
    """Docker, or whatever speaks its API. `mark` is the open workspace's, whose warden removes what is left."""

    def __init__(self, mark: str) -> None:
        try:
            # Not DockerContainer, which starts Ryuk: that listens beyond loopback, and the warden does its job.
            self._client = DockerClient()
        except ImportError:
            raise ConfigError(_NO_EXTRA) from None
        except DockerException, OSError:
            raise ConfigError(_NO_ENGINE.format(os.environ.get("DOCKER_HOST") or "the default socket")) from None
        self.host = os.environ.get("DOCKER_HOST", "")  # testcontainers sets it to the one that it found
        self._mark = mark.partition("/")[0]
        self.project = warden.compose_project(self._mark)
        Workspace.open[self._mark].tell_warden("@", self.host)

    def image_env(self, image: str) -> dict[str, str]:
        images = self._client.client.images
        with _trying_to(f"find or pull the image `{image}`"):
            try:
                return _variables(images.get(image).attrs)
            except ImageNotFound:
                return _variables(images.pull(image).attrs)

    def create(
        self,
        image: str,
        *,
        env: Mapping[str, str],
        ports: Mapping[int, int | None] | None,
        command: Sequence[str] | None,
        volumes: Iterable[Volume],
    ) -> Container:
        """`ports` are published on loopback, each as the given port or any. With None it is on the host's network."""
        network: dict[str, Any] = {"network_mode": "host", "network": None}
        if ports is not None:
            network = {"ports": {f"{inner}/tcp": (_LOOPBACK, outer) for inner, outer in ports.items()}}
        with _trying_to(f"make a container of `{image}`"):
            container = Container(
                self._client.create(
                    image,
                    command=list(command) if command else None,
                    environment=dict(env),
                    labels={warden.LABEL: self._mark},
                    volumes=[f"{outer}:{inner}:{mode}" for outer, inner, mode in volumes],
                    **network,
                )
            )
        if self._mark not in Workspace.open:  # the run was interrupted meanwhile, and its warden has been by
            container.remove()
        return container

    def composed(self) -> list[Container]:
        """The containers of the run's Compose project."""
        with _trying_to("list containers"):
            found = self._client.client.containers.list(all=True, filters={"label": self._project_label})
        return list(map(Container, found))

    def remove_composed(self) -> None:
        with _trying_to("remove the Compose project"):
            warden.remove_labelled(self._client.client, self._project_label)

    @property
    def _project_label(self) -> str:
        return f"{warden.PROJECT_LABEL}={self.project}"


def start_container(
    image: str,
    *,
    env: Mapping[str, str] | None = None,
    ports: Iterable[int] = (),
    command: Sequence[str] | None = None,
    volumes: Iterable[Volume] = (),
    mark: str,
) -> Container:
    """`mark` is `Workspace.mark`.

    Raises ConfigError without testcontainers or an engine, and Inconclusive if the engine refuses.
    """
    container = Engine(mark).create(image, env=env or {}, ports=dict.fromkeys(ports), command=command, volumes=volumes)
    container.start()
    return container


def _variables(inspected: Mapping[str, Any]) -> dict[str, str]:
    entries = (inspected.get("Config") or {}).get("Env") or ()
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}
