"""The built-in recipes against the fakes, and the way back from a probe to a fake."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from indoubt import ConfigError
from indoubt.config.load import check_config
from indoubt.history.events import Acted, Began, Called, Controlled, Expected
from indoubt.history.log import History
from indoubt.judge.common import duplicates
from indoubt.judge.story import Story
from indoubt.probing.api import probe
from indoubt.probing.target import recipes
from indoubt.vocabulary import Policy
from indoubt_providers import Provider, Request, load_profile, profile_names
from probe.vendor import CLAIMS, KEY, Vendor, serving, wait_for_company, write_config

HTTP_PROFILES = [name for name in profile_names() if load_profile(name).protocol == "http"]


@contextmanager
def faking(provider):
    lock = threading.Lock()

    def answer(method, target, headers, body):
        with lock:
            held = provider.begin(Request(method, target, {k.lower(): v for k, v in headers.items()}, body))
        wait_for_company(headers.get("Idempotency-Key", "").strip('"'))
        with lock:
            reply = held.finish().reply
        return reply.status, reply.body, reply.headers

    with serving(answer) as url:
        yield url


def fake_from(folder, text):
    (folder / "measured.toml").write_text(text)
    config = check_config({"providers": {"it": {"profile": "measured.toml"}}}, Path("indoubt.toml"), folder, {})
    return Provider(config.profile("it"), window=config.window("it"), lag=config.providers["it"].lag)


@pytest.mark.parametrize("name", HTTP_PROFILES)
def test_a_url_and_a_key_are_the_whole_config(tmp_path, name):
    profile, config = load_profile(name), tmp_path / "probe.toml"
    with faking(Provider(profile, lag=0.05)) as url:
        text = f'[probe]\nurl = "{url}"\nprofile = "{name}"\napi_key = "{profile.api_key}"\nclaims.window = "none"'
        config.write_text(f'{text}\nwatch = "0"')
        result = probe(config)
    assert not result.stopped, result.stopped_detail
    unseen = {"deduplicates": "unverified"} if name == "adyen" else {}  # it has no list
    stated = [claim for claim in recipes()[name]["claims"] if claim != "window"]
    assert result.claims == dict.fromkeys(stated, "holds") | unseen
    assert fake_from(tmp_path, result.profile).profile.name == name


RULES = st.fixed_dictionaries(
    {
        "changed_payload": st.sampled_from(["rejected", "replayed", "executed"]),
        "in_flight": st.sampled_from(["rejected", "executed"]),
        "scope": st.sampled_from(["account", "path"]),
        "client_errors": st.sampled_from(["stored", "forgotten"]),
        "max_length": st.integers(40, 600),
        "truncate_at": st.none() | st.integers(10, 39),
        "account_header": st.sampled_from([None, "x-account"]),
        "replay_header": st.sampled_from([None, "idempotent-replayed"]),
    }
)
MORE_STEPS = """
watch = "0"
other_headers = { X-Account = "second" }
invalid = { http = "POST /charges", headers = { Idempotency-Key = "{id}" }, json = { card = "declined" } }
"""


def round_trip(folder, rules, window, claim):
    ietf, config = load_profile("ietf"), folder / "probe.toml"
    original = replace(ietf, keys=replace(ietf.keys, **rules))
    with faking(Provider(original, window=window)) as url:
        config.write_text(f'[probe]\nurl = "{url}"\nprofile = "ietf"\napi_key = "k"\ntries = 3\n{claim}{MORE_STEPS}')
        return fake_from(folder, probe(config).profile)


@seed(7)
@settings(max_examples=12, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=HealthCheck)
@given(RULES)
def test_probing_a_fake_gives_its_settings_back(tmp_path_factory, rules):
    found = round_trip(tmp_path_factory.mktemp("probe"), rules, 3600, "").profile.keys
    if rules["changed_payload"] == "executed":  # a stored error cannot be told from a forgotten one
        rules = rules | {"client_errors": "forgotten"}
    assert {name: getattr(found, name) for name in rules} == rules


@pytest.mark.parametrize(("renews", "after"), [(True, "rejected"), (False, "executed")])
def test_and_its_window(tmp_path, clock, renews, after):
    fake = round_trip(tmp_path, {"replay_renews": renews, "after_window": after}, 2, 'claims.window = "3s"')
    assert 1.6 <= fake.window <= 2
    assert (fake.profile.keys.replay_renews, fake.profile.keys.after_window) == (renews, after)


def test_the_fake_of_an_unknown_provider_has_its_flaws_and_no_guarantee_that_was_not_measured(probed, tmp_path):
    real = probed(Vendor(racy=True, changed="replayed", lag=0.1))
    fake = fake_from(tmp_path, real.profile)
    assert fake.window == 24 * 3600
    assert fake.profile.keys.client_errors == "forgotten"
    with faking(fake) as url:
        again = probe(write_config(tmp_path, url, CLAIMS), environ={"PROVIDER_KEY": KEY})
    assert (
        again.claims
        == real.claims
        == {
            "deduplicates": "holds",
            "changed_payload": "broken",
            "concurrent_safe": "broken",
        }
    )


@pytest.mark.parametrize(("claim", "hours"), [("3s", 24), ("48h", 48)])
def test_what_the_profile_assumes_is_marked_and_no_key_expires_within_a_run(probed, clock, tmp_path, claim, hours):
    profile = probed(Vendor(clock=clock), f'window = "{claim}"', wait="200ms").profile
    assert fake_from(tmp_path, profile).window == hours * 3600
    assert "# assumed, as no key was seen to expire" in profile
    assert 'in_flight = "rejected"  # measured as replayed' in profile


@pytest.mark.parametrize(("window", "cause"), [(1.7, "had expired"), (60, "did not honour")])
def test_a_duplicate_after_a_short_window_blames_the_expiry(window, cause):
    expected = [Expected("it", "charge", None, 1, Policy.NO_DUPLICATES)]
    clean = {"summaries": [], "carried": [], "tied": True, "latency": 0, "needs_recover": False, "has_answers": True}
    history = History([Controlled(operation="sale", effects=expected, quiet=1, **clean)])
    history.record(Began(action=1, operation="sale", scenario="", experiment="", case="", alone=True, values={}))
    for at in (0, 2):
        both = {"action": 1, "provider": "it", "key": "k"}
        call = history.record(Called(route="", asks_for="charge", lookup=False, **both))
        looks = {"id": "", "summary": "", "recipient": None, "fingerprint": "", "carries": {}}
        call.at = history.record(Acted(call=call.seq, kind="charge", window=window, **both, **looks)).at = at
    (finding,) = duplicates(Story(history, 1))
    assert cause in finding.message


def test_a_profile_file_of_another_format_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="format: this version of indoubt reads format 1, not 2"):
        fake_from(tmp_path, 'format = 2\nprofile = "stripe"')
