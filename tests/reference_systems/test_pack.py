"""Each clause of each scenario in the budget pack, against a copy of the service that breaks only that."""

import ast

import pytest

import indoubt
from reference_systems.systems import BUDGET, ENTRY_POINTS, PACK, pack, patched, run
from verdicts.reading import explain, result_of

BINDING, RECLAIM, MISSING, STALE, DEAD, DRIFT = ENTRY_POINTS

# name: scenario, finding, module, what it says, what it says instead
BREAKS = {
    "any principal": (BINDING, "binding_shared", "executions", ' or binding["principal"] != principal', ""),
    "short binding": (BINDING, "expired_early", "executions", "hours=24", "hours=23"),
    "long binding": (BINDING, "outlived", "executions", "hours=24", "hours=25"),
    "early reclaim": (RECLAIM, "expired_early", "spending", "seconds=300", "seconds=200"),
    "no reclaim": (RECLAIM, "outlived", "upkeep", "await spending.reclaim_idle()", "pass"),
    "reclaimed at every sweep": (RECLAIM, "missettled", "spending", "SET state = 'reclaimed'", "SET state = 'open'"),
    "released again": (RECLAIM, "missettled", "spending", ' if held["state"] == "open" else 0', ""),
    "missing is zero": (MISSING, "failed_open", "counter", "value = await read()", "value = await read() or 0"),
    "no fallback": (STALE, "failed_closed", "counter", "seconds=60", "seconds=0"),
    "stale for ever": (STALE, "failed_open", "counter", " and clock.now() - _last.at <= STALE_FOR", ""),
    "renewed by use": (
        STALE,
        "failed_open",
        "counter",
        "= _last.value if _last and",
        "= _remember(_last.value) if _last and",
    ),
    "event dropped": (DEAD, "lost", "relay", "FROM spent", "FROM spent WHERE false"),
    "no counter value": (DEAD, "misreported", "relay", "counter.last_seen()", "None"),
    "short retention": (DEAD, "expired_early", "relay", "days=30", "days=29"),
    "only shortfalls": (
        DRIFT,
        "misreported",
        "relay",
        'int(relayed["amount"]) - value',
        'max(0, relayed["amount"] - value)',
    ),
    "false alarm": (DRIFT, "misreported", "relay", "WHERE due_at IS NULL", "WHERE due_at IS NOT NULL"),
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_guarantee_is_found(name, stores, tmp_path):
    scenario, kind, module, old, new = BREAKS[name]
    done = run(patched(BUDGET, tmp_path, f"budget/{module}.py", (old, new)), stores, [scenario])
    assert [finding.kind for finding in result_of(done, scenario).findings] == [kind], explain(done)


@pytest.mark.parametrize(
    ("scenario", "file", "old", "new", "reason"),
    [
        (MISSING, "indoubt.toml", "del indoubt_", "del other_", "not seen to remove"),
        (DRIFT, "indoubt.toml", "incrby indoubt_", "incrby other_", "left no difference"),
        (DEAD, "budget/relay.py", "ATTEMPTS = 5", "ATTEMPTS = 50", "were not exhausted"),
    ],
    ids=[MISSING, DRIFT, DEAD],
)
def test_a_fault_that_did_not_land_is_inconclusive(scenario, file, old, new, reason, stores, tmp_path):
    done = run(patched(BUDGET, tmp_path, file, (old, new)), stores, [scenario])
    result = result_of(done, scenario)
    assert (result.verdict, reason in result.reason) == ("inconclusive", True), explain(done)


def test_a_missing_setting_skips_by_name(stores, tmp_path):
    settings = ["binding_seconds", "reclaim_seconds", "remove_counter", "stale_seconds", "dead_letter", "drift"]
    folder = patched(BUDGET, tmp_path, "indoubt.toml", *((f"\n{name} =", f"\n# {name} =") for name in settings))
    done = run(folder, stores, ENTRY_POINTS)
    for result, name in zip(done.results, settings, strict=True):
        assert (result.verdict, f"`packs.budget.{name}`" in result.reason) == ("skipped", True), explain(done)


def test_a_store_that_the_service_reaches_directly_is_not_cut_off(stores, tmp_path):
    folder = patched(BUDGET, tmp_path, "indoubt.toml", ('REDIS_URL = "{redis.url}"', ""))
    result = result_of(run(folder, stores, [STALE]), STALE)
    assert (result.verdict, "`packs.budget.counter_store`" in result.reason) == ("skipped", True)


def test_it_is_registered_by_its_ids_and_uses_only_the_public_api():
    assert [scenario.id for scenario in pack()] == list(ENTRY_POINTS)
    nodes = [node for file in PACK.glob("*/*.py") for node in ast.walk(ast.parse(file.read_text()))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("indoubt")]
    assert {node.module for node in imports} == {"indoubt"}
    assert {alias.name for node in imports for alias in node.names} <= set(indoubt.__all__)
