"""The variables and files that a service is given inside a container."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from indoubt.config.credentials import live_credentials
from indoubt.errors import ConfigError
from indoubt.service.engine import Volume
from indoubt.service.interception import SHIMS, proxy_variables, trust_and_shims
from indoubt.service.processes import Workspace
from indoubt.service.settings import Settings


def stated_variables(settings: Settings) -> dict[str, str]:
    """`[env]`, filled in."""
    table = settings.config.document.env
    return dict(zip(table, settings.command([*table.values()]), strict=True))


def outfit(
    settings: Settings, workspace: Workspace, own: Mapping[str, str], neighbours: Iterable[str] = ()
) -> tuple[dict[str, str], list[Volume]]:
    """`own` are the variables that it has already, and `neighbours` the hosts that it reaches without the gate.

    Each file has the same path inside as outside, so a placeholder means the same to a command and to the service.
    """
    config, values, stated = settings.config, settings.values, stated_variables(settings)
    inherited = {name: value for name, value in own.items() if name not in stated}
    for where, cause in live_credentials(replace(config, environ=inherited)):
        raise ConfigError(f"{config.path}: the container's {where}: {cause}")

    (trust := workspace.new_path("trust")).mkdir()
    ca = Path(shutil.copy(values["gate.ca"], trust / "ca.pem"))
    direct = [*settings.env["no_proxy"].split(","), *neighbours]
    proxy = urlsplit(values["gate.proxy"])
    assert proxy.hostname and proxy.port
    env = {"PYTHONUNBUFFERED": "1", **proxy_variables(values["gate.proxy"], direct), **stated}
    env |= trust_and_shims({**own, **env}, (proxy.hostname, proxy.port), direct, ca, config.folder)

    # The image may run as any user. Other users of this machine are kept out by the workspace's own mode.
    Path(values["data_dir"]).chmod(0o777)
    for path in (trust, *trust.iterdir(), Path(values["gate.ca"])):
        path.chmod(0o755 if path.is_dir() else 0o644)
    modes = {values["data_dir"]: "rw", values["gate.ca"]: "ro", trust: "ro", SHIMS: "ro"}
    return env, [(path, path, mode) for path, mode in modes.items()]
