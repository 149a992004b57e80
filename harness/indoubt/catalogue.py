"""The installed scenarios."""

from collections.abc import Iterable, Sequence
from importlib.metadata import entry_points

from indoubt.errors import ConfigError, nearest
from indoubt.scenario import Scenario
from indoubt.vocabulary import FIVE_CHECKS


def installed_scenarios() -> list[Scenario]:
    """The five checks first, then the rest by name."""
    scenarios: dict[str, Scenario] = {}
    for entry in entry_points(group="indoubt.scenarios"):
        try:
            scenario = entry.load()
        except Exception as error:
            raise ConfigError(f"the scenario `{entry.name}` ({entry.value}) cannot be loaded: {error!r}") from None
        if not isinstance(scenario, Scenario):
            raise ConfigError(f"the entry point `{entry.name}` ({entry.value}) is not an indoubt.Scenario")
        if scenarios.setdefault(scenario.id, scenario) is not scenario:
            raise ConfigError(f"two installed scenarios are called `{scenario.id}`; one is {entry.value}")
    order = [*FIVE_CHECKS, *sorted(scenarios.keys() - set(FIVE_CHECKS))]
    return [scenarios[name] for name in order if name in scenarios]


def require_known(names: Iterable[str], scenarios: Sequence[Scenario], where: str) -> None:
    known = [scenario.id for scenario in scenarios]
    for name in names:
        if name not in known:
            raise ConfigError(f"{where}: no scenario is called `{name}`; {nearest(name, known)}")
