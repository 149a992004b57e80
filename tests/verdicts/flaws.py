"""The tills that the tests run: the correct designs, and each flaw with all that it must be caught by."""

from dataclasses import dataclass, field

from verdicts.configs import write_config
from verdicts.reading import CRASH, NEW, ONCE, RESOLVE, RETRY, SAME

APPLIED, NEVER = "the provider applied it", "the provider never got it"
KILLED, LATE = "retried after a kill", "retried before the request lands"
ALL_FIELDS = "amount currency email text"


@dataclass
class Till:
    traits: str  # a flaw, if any, comes last
    fails: dict = field(default_factory=dict)  # by scenario, how "kind: experiment case" of a finding begins
    unsure: tuple = ()  # the scenarios that are inconclusive
    skips: tuple = ()
    options: dict = field(default_factory=dict)

    @property
    def name(self):
        return "-".join([*self.traits.split(), *filter(None, [self.options.get("policy")])]) or "plain"

    @property
    def non_passes(self):
        by_verdict = {"fail": self.fails, "inconclusive": self.unsure, "skipped": self.skips}
        return {scenario: verdict for verdict, scenarios in by_verdict.items() for scenario in scenarios}

    def config(self, folder, **options):
        return write_config(folder, self.traits, **self.options | options)


def till(traits, fails=None, unsure=(), skips=(), **options):
    return Till(traits, fails or {}, unsure, skips, options)


CORRECT = [
    till("", policy="refuse", fields=ALL_FIELDS),
    till("keyed"),
    till("lookup"),
    till("lookup", policy="refuse", lag=0.3),  # what a lookup has ruled out is no longer an unknown
    till("at_least_once", policy="no-omissions"),
    till("queue"),
    till("queue keyed"),
    till("command", policy="refuse"),
    till("keyed receipt"),
    till("orders"),
    till("new_payload_acts"),
    till("reruns_at_once"),
    till("keyed breaker"),
    till("mail alerts", policy="refuse"),
    till("mail orders welcomes"),
    till("mail keyed survey"),
    till("locks"),
]

FLAWED = [
    # After the kill.
    till("crash_means_failed", {CRASH: "guessed: killed", RETRY: f"duplicate: {KILLED} {APPLIED}"}, [RESOLVE]),
    till("crash_means_paid", {CRASH: "guessed: killed", RETRY: f"lost: {KILLED} {NEVER}"}, [RESOLVE]),
    till("attempt_in_memory", {CRASH: "lost: killed", RETRY: f"duplicate: {KILLED} {APPLIED}"}, [RESOLVE]),
    till("command crash_means_paid", {CRASH: "guessed: killed", RETRY: f"lost: {KILLED} {NEVER}"}, [RESOLVE]),
    till("queue attempt_in_memory", {CRASH: "lost: killed", RETRY: f"duplicate: {KILLED} {APPLIED}"}, [RESOLVE]),
    till("first_read_guesses", {CRASH: "guessed: killed"}, [RESOLVE]),
    till("heals timer_decides", {CRASH: "guessed: killed", RETRY: f"duplicate: {KILLED} {APPLIED}"}, [RESOLVE]),
    till("stays_in_flight", {CRASH: "stuck: killed", RETRY: f"stuck: {KILLED}", RESOLVE: "stuck: resolved as"}),
    till("status_conflicts", {CRASH: "indistinct: killed"}, [RESOLVE]),
    till("sweep_says_failed", {CRASH: f"misreported: killed {APPLIED}", RETRY: "misreported: retried"}),
    till("sweep_says_paid", {CRASH: f"lost: killed {NEVER}", RETRY: f"lost: {KILLED} {NEVER}"}),
    # On the retry.
    till("retry_resends", {RETRY: f"duplicate: {KILLED} {APPLIED}"}),
    till("command retry_resends", {RETRY: f"duplicate: {KILLED} {APPLIED}"}),
    till("anonymous retry_resends", {RETRY: f"duplicate: {KILLED} {APPLIED}"}, skips=[NEW]),
    till("keyed new_key_each_time", {RETRY: f"duplicate: {KILLED} {APPLIED}"}),
    till("retry_says_paid", {RETRY: f"lost: {KILLED} {NEVER}"}),
    till("retry_says_failed", {RETRY: f"indistinct: {KILLED} {APPLIED}"}),
    till("retry_says_conflict", {RETRY: f"indistinct: {KILLED}"}),
    till("retry_crashes", {RETRY: f"indistinct: {KILLED}"}),
    till("retry_says_queued", {RETRY: f"lost: {KILLED} {NEVER}"}, skips=[CRASH, RESOLVE], edits={"sale.status": None}),
    till("keyed retry_hides_errors", {RETRY: f"guessed: {KILLED} {NEVER}"}),
    till("resends_at_start", {RETRY: f"duplicate: {KILLED} {APPLIED}"}),
    till("searches_then_resends", {RETRY: "duplicate: left alone after a kill"}),
    till("lookup trusts_failed_lookup", {RETRY: f"duplicate: {KILLED} {APPLIED}"}),
    till("keyed", {RETRY: f"resent: {KILLED}"}, policy="refuse"),
    till("retry_gives_up", {RETRY: f"indistinct: {KILLED} {APPLIED}"}, policy="no-omissions"),
    till("keyed receipt receipt_unclaimed", {RETRY: "duplicate: retried after a kill at the resend email"}),
    till("receipt receipt_at_start", {RETRY: "duplicate: retried after a kill at the resend email"}),
    till("mail keyed survey survey_unkeyed", {RETRY: "duplicate: retried after a kill at the last resend email"}),
    # With no kill: the request lands late. A long `lag` cannot run out first on a busy machine.
    till("lookup trusts_empty_lookup", {RETRY: f"duplicate: {LATE}"}, lag=20),
    till("queue worker_looks_up", {RETRY: f"duplicate: {LATE}"}, lag=20),
    till("error_means_failed", {RETRY: f"duplicate: {LATE}"}),
    till("error_means_paid", {RETRY: f"guessed: {LATE}"}, lag=20),
    till("status_blames_errors", {RETRY: f"misreported: {LATE}"}),
    # The same key and payload.
    till("repeat_acts", {SAME: "duplicate: in sequence", RESOLVE: "duplicate: resolved as"}),
    till("repeat_acts_later", {SAME: "duplicate: in sequence", RESOLVE: "duplicate: resolved as"}),
    till("dedupes_in_memory", {SAME: "duplicate: after a restart", RESOLVE: "duplicate: resolved as applied"}),
    till("resends_in_flight", {SAME: "duplicate: at once"}),
    till("at_least_once resends_in_flight", {SAME: "duplicate: at once"}, policy="no-omissions"),
    till("overlap_fails", {SAME: "misreported: at once"}),
    till("repeat_declines", {SAME: "misreported: in sequence", RESOLVE: "misreported: resolved as"}),
    till("keyed breaker digest_lost", {SAME: "misreported: after a restart"}),
    till("repeat_conflicts", {SAME: "misreported: in sequence"}),
    till("digest_lost", {SAME: "misreported: after a restart"}),
    till("repeat_unsettles", {SAME: "misreported: in sequence", RESOLVE: "stuck: resolved as"}),
    # The same key and another payload.
    *(
        till(f"ignores_{name}", {NEW: f"collapsed: with another {name}"}, fields=ALL_FIELDS)
        for name in ALL_FIELDS.split()
    ),
    till("mail ignores_text", {NEW: "collapsed: with another text"}),
    till("compares_in_memory", {NEW: "collapsed: after a restart with another amount"}),
    till("cache_skips_compare", {NEW: "collapsed: with another amount"}),
    till("new_payload_repeats_old", {NEW: "duplicate: with another amount"}),
    till("repeats_old_then_conflicts", {NEW: "duplicate: with another amount"}),
    till("acts_then_conflicts", {NEW: "misreported: with another amount"}),
    till("conflict_crashes", {NEW: "indistinct: with another amount"}),
    till("conflict_declines", {NEW: "indistinct: with another amount"}),
    # The operator's verdict.
    till("applied_ignored", {RESOLVE: "stuck: resolved as applied"}),
    till("applied_acts", {RESOLVE: "duplicate: resolved as applied"}),
    till("keyed breaker applied_acts", {RESOLVE: "duplicate: resolved as applied"}),
    till("applied_forgets", {RESOLVE: "duplicate: resolved as applied"}),
    till("not_applied_ignored", {RESOLVE: "stuck: resolved as not_applied"}),
    till("not_applied_pays", {RESOLVE: "misreported: resolved as not_applied"}),
    till("not_applied_repeats", {RESOLVE: "duplicate: resolved as not_applied"}),
    till("rerun_ignored", {RESOLVE: "lost: resolved as rerun"}),
    till("keyed rerun_reuses_key", {RESOLVE: "lost: resolved as rerun"}),
    till("rerun_repeats", {RESOLVE: "duplicate: resolved as rerun"}),
    till("reruns_at_once rerun_repeats", {RESOLVE: "duplicate: resolved as rerun"}),
    till("verdict_in_memory", {RESOLVE: "stuck: resolved as"}),
    # Another key for the same order.
    till("orders order_free_when_unknown", {ONCE: "duplicate: after a kill"}),
    till("orders order_free_when_paid", {ONCE: "duplicate: after a success"}),
]
