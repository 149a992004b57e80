"""Which tests `make test` leaves to `make test-all`, so that CI fits its time on two cores."""

from collections import Counter

from indoubt import FIVE_CHECKS

NONE = 0

# Of each table of like cases, every Nth runs.
_STRIDES = {
    "catalogue/test_correct_services.py::test_whole_catalogue": 5,
    "no_config/test_verdicts.py::test_a_habit": 2,
    "commits/test_sweeps.py::test_a_correct_service_passes": 4,
    "commits/test_sweeps.py::test_each_flaw_is_caught": 3,
    "commits/test_sweeps.py::test_so_does_one_of_another_design": 2,
    "containers/test_engine.py::test_no_container_outlives_a_killed_harness": 2,
    "harness/test_commands.py::test_what_a_skip_does_to_the_exit_status": 2,
    "harness/test_processes.py::test_each_way_not_to_start_is_named": 2,
    "pytest_plugin/test_collection.py::test_a_config_stays_on_one_worker_by_default": 3,
    "pytest_plugin/test_collection.py::test_a_config_that_keeps_workers_apart_is_split_by_operation": 2,
    "pytest_plugin/test_collection.py::test_nothing_unproven_is_green": 2,
    "reference_systems/test_pack.py::test_a_broken_guarantee_is_found": 3,
    "reference_systems/test_pack.py::test_a_fault_that_did_not_land_is_inconclusive": 3,
    "reference_systems/test_whole.py::test_transcribe": NONE,
    "reports/test_ci.py::test_the_action_installs_itself_and_leaves_the_service_its_python": NONE,
    "reports/test_ci.py::test_the_gitlab_job_fails_with_its_artifacts_in_place": NONE,
    "grants_and_settlements/test_wallets.py::test_each_flaw_is_caught_for_the_right_reason": 2,
    "sdks/test_broken_copies.py::test_a_resend_with_no_stable_key_is_a_duplicate": 3,
    "verdicts/test_examples.py::test_isolated": NONE,
    "verdicts/test_examples.py::test_shared": 5,
    "verdicts/test_guarantees.py::test_broken": 2,
    "verdicts/test_steps_matter.py::test_a_flaw_escapes_without_its_step": 2,
    "verdicts/test_tills.py::test_isolated": 10,
    "verdicts/test_tills.py::test_shared": 3,
}
_ONLY_THE_FIVE_CHECKS = ("anonymous-calls", "cli", "cron-outbox")  # these examples share few rounds


def left_out(items):
    seen = Counter()
    for item in items:
        name = item.nodeid.removeprefix("tests/").partition("[")[0]
        if item.path.suffix == ".toml":
            if item.path.parent.name in _ONLY_THE_FIVE_CHECKS and not item.name.startswith(FIVE_CHECKS):
                yield item
        elif name in _STRIDES:
            if _STRIDES[name] == NONE or seen[name] % _STRIDES[name]:
                yield item
            seen[name] += 1
