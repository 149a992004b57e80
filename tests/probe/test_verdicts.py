import pytest

from driving import edit
from indoubt.probing.api import probe
from indoubt.probing.bracket import bracket_of
from indoubt.probing.course import cost_of
from indoubt.probing.state import Tried
from indoubt.probing.table import lines_of
from indoubt.probing.target import load_target
from probe.vendor import CLAIMS, EFFECTS, KEY, Vendor, serving, write_config

ALL_HOLD = {"deduplicates": "holds", "changed_payload": "holds", "concurrent_safe": "holds"}
NONE_JUDGED = dict.fromkeys(ALL_HOLD, "unverified")


def test_an_honest_provider_holds_within_the_cost_that_was_announced(probed, tmp_path):
    result = probed(vendor := Vendor())
    assert (result.claims, result.exit_status) == (ALL_HOLD, 0)
    expected = {"reordered": "replayed", "hang_up_safe": True, "scope": "path", "truncates_keys": False}
    assert result.measured.items() >= expected.items()
    assert "window" not in result.measured
    assert result.measurements["concurrent_safe"].said == "survived 10 tries of 16 at once"
    cost = cost_of(load_target(tmp_path / "probe.toml", {"PROVIDER_KEY": KEY}))
    assert sum(method == "POST" for method, _ in vendor.requests) <= cost.requests
    assert cost.effects / 2 <= len(vendor.charges) <= cost.effects * 1.5


@pytest.mark.parametrize(
    ("settings", "broken"),
    [
        ({"racy": True}, ["concurrent_safe"]),
        ({"racy": True, "lag": 0.2, "paging": "after", "page_size": 40}, ["concurrent_safe"]),
        ({"changed": "replayed"}, ["changed_payload"]),
        ({"changed": "executed"}, ["changed_payload"]),
        ({"replay_acts": True, "lag": 0.2}, ["deduplicates", "concurrent_safe"]),
        ({"keeps_keys": False}, list(ALL_HOLD)),
        ({"replay_status": 409}, []),
        ({"limit_every": 7}, []),
        ({"limit_every": 7, "racy": True}, ["concurrent_safe"]),
    ],
    ids=str,
)
def test_a_flaw_breaks_its_claim_and_no_other(probed, settings, broken):
    result = probed(Vendor(**settings))
    assert result.claims == ALL_HOLD | dict.fromkeys(broken, "broken")
    for name in broken:
        assert any("POST /charges [key " in line for line in result.measurements[name].evidence)


def test_truncation_is_found_to_the_character(probed):
    result = probed(Vendor(cut=20), CLAIMS + "truncates_keys = false")
    assert result.claims == ALL_HOLD | {"truncates_keys": "broken"}
    assert result.measurements["truncates_keys"].details == {"at": 20}


@pytest.mark.parametrize(
    ("paging", "newest_first"), [("after", True), ("page", False), ("cursor", True), ("url", False), ("link", True)]
)
def test_pages_are_followed_and_old_items_are_not_counted(probed, paging, newest_first):
    vendor = Vendor(paging=paging, newest_first=newest_first, page_size=25).fill(1000)
    assert probed(vendor).claims == ALL_HOLD
    old_pages_read = 0 if newest_first else 1000 / 25
    assert sum(method == "GET" for method, _ in vendor.requests) < old_pages_read + 25


def test_a_list_that_hides_its_pages_proves_nothing_until_the_config_names_them(probed):
    result = probed(Vendor(paging="silent", replay_acts=True))
    assert result.claims == NONE_JUDGED
    assert "effects.next" in result.stopped
    told = EFFECTS.replace(" }", ', next = { param = "from", count = "items" } }')
    assert probed(Vendor(paging="silent", replay_acts=True), more=told).claims["deduplicates"] == "broken"


def test_a_list_may_be_filtered_by_an_action(probed):
    filtered = EFFECTS.replace("/charges", "/charges?amount={amount}")
    result = probed(Vendor(changed="executed").fill(1000), more=filtered)
    assert result.claims == ALL_HOLD | {"changed_payload": "broken"}


def test_replies_alone_can_break_a_claim_and_never_show_that_nothing_happened(probed):
    hidden = probed(Vendor(replay_acts=True), more="")
    assert (hidden.claims, hidden.exit_status) == (NONE_JUDGED, 3)
    assert hidden.measured["deduplicates"] is None
    assert 'window = "none"' in hidden.profile
    assert probed(Vendor(keeps_keys=False), more="").claims == dict.fromkeys(ALL_HOLD, "broken")


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({}, {"key": "not-the-right-one"}, "refused the credential with 401"),
        ({"lag": 3600}, {}, "never listed the control"),
        ({"merges_payloads": True}, {}, "showed 1 of 2 effects"),
        ({"redirect": "http://elsewhere.test/"}, {}, "follows no redirect"),
        ({"paging": "away", "page_size": 1}, {}, "which the config does not name"),
        ({"limit_every": 1, "retry_after": "86400"}, {}, "a pause of 86400 s"),
    ],
)
def test_a_failed_control_names_its_cause_and_judges_nothing(probed, settings, options, cause):
    result = probed(Vendor(**settings), more=EFFECTS.replace(" }", ', patience = "200ms" }'), **options)
    assert cause in result.stopped
    assert (result.claims, result.exit_status, result.profile) == (NONE_JUDGED, 3, None)
    assert "not-the-right-one" not in repr(result)


@pytest.mark.parametrize(("expired", "sliding"), [("executed", True), ("rejected", False)])
def test_a_short_window_is_bracketed(probed, clock, expired, sliding):
    result = probed(Vendor(window=1.5, expired=expired, sliding=sliding, clock=clock), CLAIMS + 'window = "3s"')
    window = result.measured["window"]
    assert window["at_least"] <= 1.5 <= window["at_most"]
    assert (result.claims["window"], result.measured["after_window"]) == ("broken", expired)
    assert result.measured["replay_renews"] is sliding
    assert "broken" not in [result.claims[name] for name in ALL_HOLD]


def test_a_window_of_exactly_the_claim_holds(probed, clock):
    assert probed(Vendor(window=2, clock=clock), CLAIMS + 'window = "2s"').claims["window"] == "holds"


@pytest.mark.parametrize(("claim", "step"), [('window = "2s"', "as long as keys really last"), ("", "needs a claimed")])
def test_a_renewal_that_could_not_show_says_what_to_do(probed, clock, claim, step):
    result = probed(Vendor(clock=clock), f"replay_renews = false\n{claim}")
    assert result.claims["replay_renews"] == "unverified"
    assert step in result.measurements["replay_renews"].said


def test_a_key_that_expired_in_a_pause_breaks_no_claim(probed, clock):
    claims = 'deduplicates = true\nchanged_payload = "rejected"\nhang_up_safe = true\nreordered = "replayed"'
    result = probed(Vendor(window=0.9, limit_every=3, clock=clock), claims, f"tries = 3\n{EFFECTS}")
    assert "broken" not in result.claims.values()
    assert "expired in a pause" in result.measurements["deduplicates"].said


def test_a_duplicate_that_comes_late_is_counted_and_the_report_says_how_long_it_watched(probed):
    result = probed(Vendor(replay_acts=True, late=2), watch="2s")
    assert result.claims["deduplicates"] == "broken"
    assert result.as_json()["watched"] >= 2
    assert "Effects were watched for" in str(list(lines_of(result)))


@pytest.mark.parametrize(
    ("shared", "field", "scope"), [(True, "currency", "account"), (False, "currency", "path"), (True, "unit", None)]
)
def test_scope_where_a_key_is_kept_for_each_payload(tmp_path, shared, field, scope):
    with serving(Vendor(shares_paths=shared, keyed_by_payload=True).answer) as url:
        config = write_config(tmp_path, url, more=f"tries = 3\n{EFFECTS}")
        config.write_text(config.read_text().replace("currency", field, 1))
        assert probe(config, environ={"PROVIDER_KEY": KEY}).measured["scope"] == scope


def test_a_key_that_works_once_is_not_called_unkept(probed):
    found = probed(Vendor(replays_once=True)).measurements
    assert found["deduplicates"].said.endswith("2 effects: only one of the repeats got the first reply")
    assert "a plain repeat may act again" in found["key_length"].said


def test_a_wrong_items_path_is_named_without_waiting(probed):
    result = probed(vendor := Vendor(), more=EFFECTS.replace("$.data", "$.charges"))
    assert """no `$.charges`. The control is listed under items = "$['data'][*]".""" in result.stopped
    assert sum(method == "GET" for method, _ in vendor.requests) == 2


def test_a_list_that_is_left_out_while_empty_is_waited_for(probed):
    class Terse(Vendor):
        def page(self, query):
            return super().page(query) if len(self.requests) > 6 else (200, {"errors": []}, {})

    assert probed(Terse(), "deduplicates = false").claims == {"deduplicates": "broken"}


def test_a_long_window_is_unverified_by_a_short_wait(probed, clock):
    result = probed(Vendor(), CLAIMS + 'window = "24h"', wait="300ms")
    assert (result.claims["window"], result.measured["window"]["at_most"]) == ("unverified", None)
    assert "--resume" in result.measurements["window"].said


@pytest.mark.parametrize("claim", [2, 60, 86400, 30 * 86400])
@pytest.mark.parametrize("share", [0.003, 0.07, 0.5, 0.83, 0.97, 1, 3])
def test_the_ages_bracket_any_window_to_a_quarter(claim, share):
    tried = []
    while not (bracket := bracket_of(tried, claim)).settled:
        ages = bracket.ages_to_try()
        assert ages
        assert len(tried) < 200
        for age in ages:
            fate = "kept" if age < share * claim else "executed"
            tried.append(Tried(least=age - 0.002, age=age, most=age + 0.002, fate=fate, status=201))
    assert bracket.standing == ("broken" if share < 1 else "holds")
    if share < 1 and share * claim > 0.125:
        assert bracket.at_least <= share * claim <= bracket.at_most <= 1.25 * bracket.at_least


def test_a_slow_answer_does_not_prove_a_window_short():
    assert bracket_of([Tried(least=9, age=9.5, most=10.2, fate="executed", status=201)], 10).standing == "unverified"


def test_a_provider_that_compares_only_the_amount_does_not_reject_a_changed_payload(tmp_path):
    class Careless(Vendor):
        def create(self, path, key, payload):
            known = self.keys.get((path, key, False))
            same = known and known["payload"]["amount"] == payload["amount"]
            return super().create(path, key, known["payload"] if same else payload)

    with serving(Careless().answer) as url:
        invalid = 'invalid = { http = "POST /charges", headers = { Idempotency-Key = "{id}" }, json = { amount = 0 } }'
        config = edit(
            write_config(tmp_path, url, more=f"{EFFECTS}\n{invalid}"), ('currency = "usd"', 'note = "{text}"')
        )
        result = probe(config, environ={"PROVIDER_KEY": KEY})
    assert result.claims == ALL_HOLD | {"changed_payload": "broken"}
    assert result.measured["client_errors"] == "forgotten"
    assert 'changed_payload = "replayed"  # measured as rejected or replayed' in result.profile


@pytest.mark.parametrize("errors", ["stored", "forgotten"])
def test_what_becomes_of_a_server_error(probed, errors):
    class Failing(Vendor):
        def create(self, path, key, payload):
            if "fail" in payload or (errors == "stored" and key in failed):
                failed.add(key)
                return 500, {"error": "boom"}
            return super().create(path, key, payload)

    failed = set()
    step = 'failing = { http = "POST /charges", headers = { Idempotency-Key = "{id}" }, json = { fail = true } }'
    assert probed(Failing(), more=f"{EFFECTS}\n{step}").measured["server_errors"] == errors
