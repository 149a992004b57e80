"""Ways to break each check and each fault, with the tests that must then fail. mutate.py applies them."""

import re
from dataclasses import dataclass

TILLS, STEPS = "verdicts/test_tills.py::test_shared", "verdicts/test_no_verdict.py"
GUARANTEES, WALLETS = "verdicts/test_guarantees.py::test_broken", "grants_and_settlements/test_wallets.py"
KINDS, CASHIERS, KIOSKS = (
    f"catalogue/test_{name}.py::test_the_flaw_is_caught" for name in ("kinds", "cashiers", "callbacks")
)
SWEEPS, TRANSPORT = "commits/test_sweeps.py::test_each_flaw_is_caught", "harness/test_transport.py"
DAMAGE, GATE = f"{TRANSPORT}::test_each_damage_catches_a_handler_that_takes_it_for_a_failure", "harness/test_gate.py"
UNSEEN = "soundness/test_faults.py"


@dataclass
class Mutation:
    name: str
    path: str
    pattern: str  # it must match once
    replacement: str
    tests: str  # under tests/
    chosen: str  # for pytest's -k


def check(module, function, tests, chosen):
    """The check finds nothing."""
    path = f"{'harness/indoubt' if module.startswith('judge/') else 'scenarios/indoubt_scenarios'}/{module}.py"
    return Mutation(f"check: {function}", path, rf"(?m)^def {function}\(.*:\n", r"\g<0>    return ()\n", tests, chosen)


def fault(name, module, old, new, tests, chosen):
    return Mutation(f"fault: {name}", f"harness/indoubt/{module}.py", re.escape(old), new, tests, chosen)


# fmt: off
CHECKS = [
    check("judge/common", "duplicates", GUARANTEES, "key_per_process"),
    check("judge/common", "false_claim", GUARANTEES, "any_reply_means_paid"),
    check("judge/common", "outcome", KINDS, "stays_in_flight"),
    check("crash_before_ack", "admits_doubt", KINDS, "attempt_in_memory"),
    check("shared/retrying", "ends_well", KINDS, "409_means_failed"),
    check("shared/retrying", "keeps_policy", TILLS, "keyed-refuse"),
    check("shared/retrying", "_claims_too_soon", TILLS, "retry_hides_errors"),
    check("same_key_same_payload", "one_effect_and_one_answer", TILLS, "overlap_fails"),
    check("same_key_new_payload", "does_not_collapse", KINDS, "compares_in_memory"),
    check("resolve_unknown", "ends_decided", TILLS, "verdict_in_memory"),
    check("resolve_unknown", "_counts", TILLS, "rerun_ignored"),
    check("bad_reply", "nothing_is_omitted", "catalogue/test_kinds.py", "given_up and fail"),
    check("slow_provider", "accepted_work_survives", KINDS, "queue_in_memory"),
    check("time_passes", "age_decides_nothing", KINDS, "clean_up_deletes"),
    check("callbacks/__init__", "is_matched", KIOSKS, "reply_overwrites"),
    check("callbacks/__init__", "order_does_not_matter", KIOSKS, "created_resets"),
    check("callbacks/__init__", "the_newer_result_stands", KIOSKS, "K21 and last_write_wins"),
    check("callbacks/__init__", "repeats_change_nothing", KIOSKS, "repeat_is_error"),
    check("callbacks/__init__", "is_at_least_not_false", "soundness/test_early_callback.py", "advice"),
    check("callbacks/late_success", "is_not_dropped", KIOSKS, "drops_late_success"),
    check("callbacks/failing_handler", "is_taken_up_again", KIOSKS, "K24 and stuck"),
    check("callbacks/failing_handler", "no_commit_loses_it", "catalogue/test_callbacks.py", "between_the_mark"),
    check("pending", "waits_for_the_provider", KIOSKS, "pending_is_paid"),
    check("failing_store", "is_recorded_once", CASHIERS, "unsaved_means_failed"),
    check("second_instance", "keeps_the_newer_result", CASHIERS, "last_write_wins"),
    check("true_balance", "moved_as_a_clean_one", CASHIERS, "holds_again"),
    check("new_key_same_object", "both_happen", CASHIERS, "one_per_order"),
    check("stable_keys", "keys_differ", GUARANTEES, "key_from_amount"),
    check("stable_keys", "calls_no_more", GUARANTEES, "repeat_acts"),
    check("known_stays_known", "is_not_parked", GUARANTEES, "error_means_paid"),
    check("unknowns_end", "is_decided", GUARANTEES, "absence_never_decides"),
    check("unknowns_end", "is_reconciled", GUARANTEES, "recover_ignores_answer"),
    check("outage", "copes", GUARANTEES, "lists_one_page"),
    check("saved_reply", "completes_from_its_copy", SWEEPS, "wal and calls_again"),
    check("grant_single_use", "used_once", WALLETS, "by_payload"),
    check("grant_single_use", "acts_only_as_approved", CASHIERS, "trusts_the_caller"),
    check("grant_single_use", "result_is_kept", CASHIERS, "saves_for_listeners"),
    check("grant_under_kill", "used_at_most_once", SWEEPS, "two_phases"),
    check("settle_once", "settled_once", WALLETS, "no_row"),
    check("settle_tolerance", "settles", WALLETS, "no_tolerance"),
    check("settle_tolerance", "is_rejected", WALLETS, "wide_tolerance"),
    check("settle_hammer", "balanced", WALLETS, "lost_update"),
    check("settle_under_kill", "settled_whole", SWEEPS, "wal and torn"),
]
FAULTS = [
    fault("a held call is never applied", "gate/faults", "if self._after_provider:", "if False:", UNSEEN, "held_after"),
    fault("a held call is always applied", "gate/faults", "if self._after_provider:", "if True:", GATE, "held_before"),
    fault("a lost reply has no effect", "gate/faults", "None:\n        call.deliver(Fate.REPLY_LOST)",
          "None:\n        call.withhold()", GATE, "lost_reply"),
    fault("a dropped call is applied", "gate/faults", "None:\n        call.withhold()\n",
          "None:\n        call.deliver()\n", UNSEEN, "dropped"),
    fault("the late request never lands", "gate/faults", "self.first.deliver(Fate.DELIVERED_LATE)", "pass",
          KINDS, "retry-unknown and trusts_empty_lookup"),
    fault("an empty lookup does not bring it", "gate/faults", "if outcome.empty:", "if False:", GATE, "late_request"),
    fault("a decline is a success", "gate/faults", "return call.decline()", "return call.deliver().reply",
          GUARANTEES, "any_reply_means_paid"),
    fault("a pending payment succeeds at once", "gate/faults", "call.deliver(course=self._course)", "call.deliver()",
          KIOSKS, "pending_is_paid"),
    fault("an outage applies nothing", "gate/faults", "if self._applies and asks_for_effect(call):", "if False:",
          GUARANTEES, "resends_unknowns"),
    fault("the cut-off lets calls through", "gate/switchboard", "if self.cut_off:", "if False:", GATE, "cut_off"),
    fault("a 502 is a closed connection", "gate/troubles", "    Trouble.GATEWAY: lambda", "    None: lambda",
          KINDS, "502_means_failed"),
    fault("a 500 is a closed connection", "gate/troubles", "    Trouble.SERVER_ERROR: lambda", "    None: lambda",
          KINDS, "500_means_failed"),
    *(fault(f"the {name} reply is intact", "gate/troubles", old, new, UNSEEN, "unreadable") for name, old, new in [
        ("empty", 'replace(true, body=b"")', "true"),
        ("half", "true.body[: len(true.body) // 2]", "true.body"),
        ("HTML", 'Reply(true.status, _HTML, b"<html><p>One moment, please.</p></html>")', "true"),
    ]),
    fault("no conflict follows", "gate/troubles", "return call.provider.busy(call.reading)", "return None",
          KINDS, "409_means_failed"),
    fault("lookups do not fail", "gate/troubles", "return self.fails_lookups\n", "return False\n",
          KINDS, "500_means_absent"),
    fault("the kill kills nothing", "runner/crash", "        await stage.kill()\n", "", KINDS, "attempt_in_memory"),
    fault("a kill that missed counts", "runner/crash", "if not is_dropped:", "if False:", STEPS, "kill_that_misses"),
    fault("a restart is left out", "runner/stepping", "await self._round.park(Need.RESTART)", "pass",
          KINDS, "compares_in_memory"),
    fault("the providers' clocks stand still", "runner/stepping", "stage.advance_providers(left)", "pass",
          KINDS, "never_asks and trusts_key_for_ever"),
    fault("the instance is not paused", "runner/stepping", "async with self._stage.pause.use():", "if True:",
          "catalogue/test_cashiers.py", "paused_instance"),
    fault("the caller never hangs up", "runner/stepping", "HANG_UP if hang_up else STEP_LIMIT", "STEP_LIMIT",
          CASHIERS, "saves_for_listeners"),
    fault("the store stays reachable", "runner/store_switch", "await stage.switch_store(name, reachable)", "pass",
          "stores/test_stores.py", "restores_it and none"),
    fault("a reset is a stall", "runner/wire", 'return "reset_peer", {}', 'return "latency", {"latency": 3_600_000}',
          DAMAGE, "ConnectionResetError"),
    fault("a stall is short", "runner/wire", '"latency": 3_600_000', '"latency": 1', DAMAGE, "TimeoutError"),
    fault("a reply is not cut", "runner/wire", "head + body // 2 if head and body else 2", "10**9", DAMAGE, "cut"),
    fault("a reply is not sliced", "runner/wire", "longest // _SLICES + 1", "10**9", TRANSPORT, "reads_once"),
    fault("callbacks keep their order", "runner/webhooks", "reversed(letters) if reverse else letters", "letters",
          KIOSKS, "created_resets"),
    fault("callbacks do not overlap", "runner/webhooks", "if copies > 1 else", "if False else", KIOSKS, "no_lock"),
    fault("callbacks are not withheld", "gate/callbacks", "action not in self.withheld and ", "",
          "harness/test_webhooks.py", "withheld"),
]
# fmt: on
