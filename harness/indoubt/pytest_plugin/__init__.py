"""The pytest plugin. Every pytest run imports this file, so it imports nothing more until a config is collected.

PYTEST_DONT_REWRITE
"""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from indoubt.pytest_plugin.unrewritten import Unrewritten

if TYPE_CHECKING:  # not `lazy`: pytest reads every name in a plugin
    from indoubt.by_hand.bench import Bench, FakeProvider, Ledger
    from indoubt.by_hand.gate import Gate
    from indoubt.by_hand.service import Service

_GROUPING = ("loadgroup", "loadfile", "loadscope", "each")  # xdist modes that never split a group among workers
_LISTED = pytest.StashKey[list[Path]]()
_worker_numbers = itertools.count()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("indoubt")
    group.addoption("--indoubt-isolate", action="store_true", help="give each experiment a fresh service")
    group.addoption("--indoubt-strict", action="store_true", help="a skipped scenario fails")
    group.addoption("--indoubt-reports", metavar="DIR", help="write each run's HTML and JSON reports there")
    parser.addini(
        "indoubt_files", "configs to collect without naming them: globs from rootdir", type="args", default=[]
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, finder := Unrewritten())
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".toml":
        return None
    # A config runs `setup` and kills processes, so it is never collected just for lying in a folder.
    if not (
        file_path in parent.config.stash.get(_LISTED, ())
        or (parent.session.isinitpath(file_path) and _is_config(file_path))
    ):
        return None
    from indoubt.pytest_plugin.collection import ConfigFile

    return ConfigFile.from_parent(parent, path=file_path)


def _is_config(file: Path) -> bool:
    return file.suffix == ".toml" and (
        "indoubt" in file.name or (file.is_file() and b"[operations" in file.read_bytes())
    )


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """On xdist's controller. Its default would deal one config's tests out to all workers."""
    config: pytest.Config = node.config
    named = _named_paths(config)
    listed = (file for file in _listed_configs(config) if any(map(file.is_relative_to, named)))
    if config.option.dist not in _GROUPING and (any(listed) or any(map(_is_config, named))):
        config.option.dist = "loadgroup"
    node.workerinput["indoubt"] = {"worker": next(_worker_numbers), "dist": config.option.dist}


def _named_paths(config: pytest.Config) -> list[Path]:
    folder = config.invocation_params.dir
    return [Path(os.path.normpath(folder / argument.partition("::")[0])) for argument in config.args]


def _listed_configs(config: pytest.Config) -> list[Path]:
    if _LISTED not in config.stash:
        config.stash[_LISTED] = []
        for pattern in config.getini("indoubt_files"):
            if not (files := [] if Path(pattern).is_absolute() else sorted(config.rootpath.glob(pattern))):
                raise pytest.UsageError(f"indoubt_files: `{pattern}` matches no file under {config.rootpath}")
            config.stash[_LISTED] += files
    return config.stash[_LISTED]


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """`testpaths` would hide a listed config, and CI would be green with no check run."""
    config = session.config
    listed = _listed_configs(config)
    if listed and config.args_source is pytest.Config.ArgsSource.TESTPATHS:
        named = _named_paths(config)
        config.args += [str(file) for file in listed if not any(map(file.is_relative_to, named))]


def pytest_configure(config: pytest.Config) -> None:
    if getattr(config, "workerinput", {}).get("indoubt", {}).get("dist") == "loadgroup":
        config.option.loadgroup = True  # a worker reads the command line again, where this may not stand


def worker_number(config: pytest.Config) -> int:
    return int(getattr(config, "workerinput", {}).get("indoubt", {}).get("worker", 0))


@pytest.fixture
def _indoubt_bench(request: pytest.FixtureRequest) -> Iterator[Bench]:
    from indoubt.by_hand.bench import Bench

    with Bench(request.path.parent, worker_number(request.config)) as bench:
        yield bench


@pytest.fixture
def indoubt_provider(_indoubt_bench: Bench) -> Callable[..., FakeProvider]:
    """Starts a fake provider behind the gate: `indoubt_provider("stripe", window="none").url`."""
    return _indoubt_bench.provider


@pytest.fixture
def indoubt_gate(_indoubt_bench: Bench) -> Gate:
    """Faults for calls to the fakes: `with indoubt_gate.lose_acks(): ...`."""
    return _indoubt_bench.gate


@pytest.fixture
def indoubt_ledger(_indoubt_bench: Bench) -> Ledger:
    """What really happened at the fakes: `indoubt_ledger.effects` and `.attempts`."""
    return _indoubt_bench.ledger


@pytest.fixture
def indoubt_service(_indoubt_bench: Bench) -> Callable[..., Service]:
    """Starts a service that the test can kill: `indoubt_service("python shop.py", env={"PORT": "{port}"})`."""
    return _indoubt_bench.service
