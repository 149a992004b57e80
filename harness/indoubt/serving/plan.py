"""The options of `indoubt serve`, checked as the same entries of a config would be."""

import re
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from indoubt.config.config import Config
from indoubt.config.load import check_config
from indoubt.errors import ConfigError

_NO_FILE = Path("serve")


@dataclass(frozen=True)
class Plan:
    config: Config
    name: str
    control_port: int
    webhook: str | None
    fault: str | None
    times: int | None


def plan_of(options: Namespace) -> Plan:
    name = Path(options.profile).stem or options.profile
    table = {"window": options.window, "lag": options.lag, "port": options.port or None}
    # A name alone must be a profile's; a file may describe a provider of its own.
    table = {key: value for key, value in table.items() if value is not None} | {"profile": options.profile}
    try:
        config = check_config({"providers": {name: table}}, _NO_FILE, Path(), {})
    except ConfigError as error:
        raise as_options(error, name) from None

    if options.times is not None and (options.times < 1 or not options.fault):
        raise ConfigError("--times: give a number from 1, and a --fault")
    if options.webhook and not re.fullmatch(r"https?://[^\s/]+(/\S*)?", options.webhook):
        raise ConfigError("--webhook: give a whole URL, such as http://127.0.0.1:8000/hooks")
    if options.control_port is not None and config.profile(name).protocol == "http":
        raise ConfigError("--control-port: this provider speaks HTTP, so the endpoints are on its own port")
    if not 0 <= (options.control_port or 0) <= 65535:
        raise ConfigError("--control-port: give a number up to 65535")
    return Plan(config, name, options.control_port or 0, options.webhook, options.fault, options.times)


def as_options(error: ConfigError, name: str) -> ConfigError:
    """The user typed options, and wrote no table."""
    entry = re.compile(rf"^{_NO_FILE}: providers\.{re.escape(name)}\.?(\w*): ", re.MULTILINE)
    return ConfigError(entry.sub(lambda key: "" if key[1] in ("", "profile") else f"--{key[1]}: ", str(error)))
