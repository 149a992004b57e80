"""For each kind of defect, the first flawed service that the tests hold, and its corrected twin."""

import os
import shutil
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import indoubt
from catalogue import test_callbacks, test_cashiers, test_kinds
from driving import edit
from servers import running_postgres
from verdicts.configs import write_config

ROOT = Path(__file__).parents[2]
FOLDERS = {"till": "tests/verdicts/till", "kiosk": "tests/catalogue/kiosk", "cashier": "tests/catalogue/cashier"}
_CASHIER = [
    ("K06", test_cashiers.STORE, "", "sends_unrecorded", {}),
    ("K10", test_cashiers.ONCE, "keyed", "key_from_order", {}),
    ("K26", test_cashiers.BALANCE, "", "sweep_gives_back", {}),
    ("K27", test_cashiers.GRANT, "", "trusts_the_caller", {}),
    ("K28", test_cashiers.GRANT, "", "saves_for_listeners", {}),
]


@dataclass(frozen=True)
class Sample:
    """One service. The peers are told only what a team knows of its own: the family and the design."""

    family: str
    design: str
    flaw: str = ""

    @property
    def traits(self) -> str:
        return f"{self.design} {self.flaw}".strip()

    @property
    def name(self) -> str:
        return "+".join([self.family, *self.traits.split()])


@dataclass
class Pair:
    kind: int  # its row in docs/defects.md
    flawed: Sample
    scenario: str
    options: dict = field(default_factory=dict)

    @property
    def twin(self) -> Sample:
        return Sample(self.flawed.family, self.flawed.design)


def pairs() -> list[Pair]:
    first: dict[int, Pair] = {}
    for family, rows in {"till": test_kinds.KINDS, "kiosk": test_callbacks.KINDS, "cashier": _CASHIER}.items():
        for label, scenario, design, flaw, options, *_ in rows:
            kind = int(label[1:])
            first.setdefault(kind, Pair(kind, Sample(family, design, flaw), scenario, options))
    return [first[kind] for kind in sorted(first)]


def run_indoubt(pair: Pair, sample: Sample, folder: Path) -> indoubt.Run:
    environ = {**os.environ, "TRAITS": sample.traits}
    if sample.family == "till":
        config = write_config(folder, sample.traits, **pair.options)
    elif sample.family == "kiosk":
        config = test_callbacks.kiosk(folder, sample.traits, **pair.options)
    else:
        shutil.copytree(ROOT / FOLDERS["cashier"], folder, dirs_exist_ok=True)
        config = edit(folder / "indoubt.toml", *test_cashiers.MEANS[pair.scenario])
    with running_postgres() if pair.scenario == test_cashiers.STORE else nullcontext("") as url:
        return indoubt.run(indoubt.load_config(config, environ | {"STORE_URL": url}), only=[pair.scenario])
