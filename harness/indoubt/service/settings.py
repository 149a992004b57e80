"""The values of the placeholders that hold for a whole service, and the environment that they make."""

import copy
import math
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit

from indoubt.config.config import GATE, Config
from indoubt.config.placeholders import fill, names_in
from indoubt.config.stores import address_of
from indoubt.errors import Inconclusive
from indoubt.history.secrets import Secrets
from indoubt.service.interception import proxy_variables, trust_and_shims
from indoubt.service.processes import Workspace


def _seconds(value: float) -> float:
    return int(value) if value == int(value) else value


class Settings:
    def __init__(
        self,
        config: Config,
        workspace: Workspace,
        port: int,
        worker: int,
        addresses: Mapping[str, tuple[str, int]],
        ca_pem: str,
        stores: Mapping[str, str],
        shorter_window: float | None = None,
    ) -> None:
        self.config = config
        data_dir = workspace.new_path("data")
        data_dir.mkdir()
        (ca := workspace.new_path("ca.pem")).write_text(ca_pem)
        self.values: dict[str, Any] = {
            "port": port,
            "data_dir": str(data_dir),
            "worker": worker,
            "gate.proxy": "http://{}:{}".format(*addresses[GATE]),
            "gate.ca": str(ca),
            "quiet": _seconds(config.service.quiet or 0),
            **{f"env.{name}": value for name, value in config.environ.items()},
        }
        for name in config.providers:
            (host, provider_port), profile = addresses[name], config.profile(name)
            self.values |= {
                f"{name}.url": f"{profile.protocol}://{host}:{provider_port}",
                f"{name}.host": host,
                f"{name}.port": provider_port,
                f"{name}.api_key": profile.api_key,
                f"{name}.webhook_secret": profile.webhook_secret,
                f"{name}.window": _seconds(min(config.window(name) or 0, shorter_window or math.inf)),
                f"{name}.lag": _seconds(config.providers[name].lag),
            }
        for name, url in stores.items():
            host, store_port = address_of(url)
            self.values |= {f"{name}.url": url, f"{name}.host": host, f"{name}.port": store_port}
        self.url, self.address = self._locate()
        self.values["port"] = self.address[1]

        direct = list(dict.fromkeys(["localhost", "127.0.0.1", config.document.gate.listen, self.address[0]]))
        self.env = {
            "PYTHONUNBUFFERED": "1",  # or a killed service's log would be missing its end
            **config.environ,
            **proxy_variables(self.values["gate.proxy"], direct),
            **{name: fill(value, self.values) for name, value in config.document.env.items()},
        }
        self.env |= trust_and_shims(self.env, addresses[GATE], direct, ca, config.folder)

    def _locate(self) -> tuple[str, tuple[str, int]]:
        url = fill(self.config.service.url, self.values).rstrip("/")
        try:
            parts = urlsplit(url)
            return url, (parts.hostname or "127.0.0.1", parts.port or (443 if parts.scheme == "https" else 80))
        except ValueError as error:
            raise Inconclusive(f"`service.url` is not a URL: {error}.") from None

    def on_port(self, port: int) -> Self:
        """For another instance on the same data."""
        other = copy.copy(self)
        other.values = self.values | {"port": port}
        other.url, other.address = other._locate()
        stated = self.config.document.env.items()
        other.env = self.env | {name: fill(text, other.values) for name, text in stated if "port" in names_in(text)}
        return other

    def command(self, arguments: list[str]) -> list[str]:
        return [fill(argument, self.values) for argument in arguments]

    def name_secrets(self, secrets: Secrets) -> None:
        secrets.add_named(self.env)
        for store in self.config.stores.values():
            for password in store.secrets(self.config.environ, self.values["worker"]):
                secrets.add(password)
        for name in self.config.placeholders:
            if name.startswith("env."):
                secrets.add(self.values[name])
