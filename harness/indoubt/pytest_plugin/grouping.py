"""Which tests share a run, and which runs must not happen at the same time."""

from typing import NamedTuple

import pytest

from indoubt.config.config import Config
from indoubt.errors import ConfigError


class Placement(NamedTuple):
    share: int  # tests of one config with the same share go through one run
    group: str  # xdist keeps a group on one worker


def placements(config: Config, subjects: list[str], options: pytest.Config, file_id: str) -> list[Placement]:
    """One for each test, given each test's operation."""
    worker = getattr(options, "workerinput", {})
    dist = worker.get("indoubt", {}).get("dist")
    workers = worker.get("workercount", 1)
    if not config.runs_in_parallel:
        if dist == "each" and workers > 1:
            raise ConfigError(f"{config.path}: `--dist each` would run it on every worker at once; see `parallel`")
        # Configs in one folder are likely to be of one service, with one database.
        return [Placement(0, _group(file_id.rpartition("/")[0]))] * len(subjects)
    # An operation's scenarios share rounds, so they stay together unless nothing is shared.
    operations = list(dict.fromkeys(subjects))
    isolate = options.getoption("indoubt_isolate")
    units = range(len(subjects)) if isolate else map(operations.index, subjects)
    shares = (unit % workers if dist == "loadgroup" else 0 for unit in units)
    return [Placement(share, _group(f"{file_id}:{share}")) for share in shares]


def _group(name: str) -> str:
    return "indoubt:" + name.replace("@", "_").replace("]", "_")  # xdist splits test ids at these
