import json
import socket
import time
from base64 import b64encode
from itertools import pairwise

import pytest

from driving import indoubt
from indoubt import ConfigError
from indoubt.probing.api import probe
from indoubt.probing.safety import is_loopback, live_host
from indoubt.probing.sender import retry_after
from indoubt.probing.target import load_target
from indoubt.service.ports import reserve_port
from probe.vendor import CLAIMS, EFFECTS, KEY, Vendor, serving, write_config

REMOTE = "https://sandbox.vendor.test"
ENVIRON = {"PROVIDER_KEY": KEY}
LIVE = "sk_" + "live_" + "4f9Tq2Lm8Zx1"


@pytest.fixture
def offline(monkeypatch):
    """Any lookup or connection fails, and fails the test."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("offline")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts


def test_a_remote_host_needs_consent(offline, tmp_path):
    config, asked = write_config(tmp_path, REMOTE), []
    with pytest.raises(ConfigError, match=r"sandbox.vendor.test at most \d+ requests(.|\n)*--yes"):
        probe(config, environ=ENVIRON)
    with pytest.raises(ConfigError, match="Nothing was sent"):
        probe(config, environ=ENVIRON, yes=asked.append)
    assert "at 10 requests a second. Expect about" in asked[0]


def test_a_remote_host_in_one_step_needs_consent_too(offline, tmp_path):
    config = write_config(tmp_path, "http://127.0.0.1:1", more=EFFECTS.replace("/charges", f"{REMOTE}/charges"))
    with pytest.raises(ConfigError, match="--yes"):
        probe(config, environ=ENVIRON)


@pytest.mark.parametrize("header", [f"Bearer {LIVE}", "Basic " + b64encode(f"{LIVE}:".encode()).decode()])
def test_a_live_credential_is_refused_even_with_consent(offline, tmp_path, header):
    config = write_config(tmp_path, REMOTE)
    config.write_text(config.read_text().replace("Bearer {env", "{env"))
    with pytest.raises(ConfigError, match=r"probe\.headers: holds what looks like a live stripe") as raised:
        probe(config, environ={"PROVIDER_KEY": header}, yes=True)
    assert header.split()[1] not in str(raised.value)


def test_a_live_host_is_refused_even_with_consent(offline, tmp_path):
    with pytest.raises(ConfigError, match=r"refusing api\.live\.vendor\.test"):
        probe(write_config(tmp_path, "https://api.live.vendor.test"), environ=ENVIRON, yes=True)


@pytest.mark.parametrize(
    ("host", "sent", "live"),
    [
        ("api.stripe.com", "Bearer sk_test_1", False),
        ("API.Stripe.com.", "Bearer something", True),
        ("api-m.paypal.com", "", True),
        ("api-m.sandbox.paypal.com", "", False),
        ("sandbox-checkout-live.adyenpayments.com", "", True),
        ("checkout-test.adyen.com", "", False),
        ("connect.squareup.com", "", True),
        ("connect.squareupsandbox.com", "", False),
        ("api.resend.com", "", True),
        ("api.delivery.test", "", False),
    ],
)
def test_which_hosts_are_live(offline, host, sent, live):
    assert bool(live_host(host, [sent])) is live


def test_a_real_account_is_only_for_unchanged_steps_of_a_provider_with_no_sandbox(offline, tmp_path):
    assert live_host("api.resend.com", [], real_account="resend") is None
    with pytest.raises(ConfigError, match=r"probe\.real_account"):
        load_target(write_config(tmp_path, REMOTE, more='real_account = true\nprofile = "resend"'), ENVIRON)


def test_what_counts_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.8.8", "::1", "localhost"]))
    assert not any(map(is_loopback, ["127.0.0.1.vendor.test", "localhost.test", "192.0.2.1"]))


def test_the_rate_is_capped_and_retry_after_is_honoured(probed):
    vendor = Vendor(limit_every=3, retry_after="0.3", merges_payloads=True)
    probed(vendor, more="rate = 20\n" + EFFECTS.replace(" }", ', patience = "0" }'))
    gaps = [later - earlier for (_, earlier), (_, later) in pairwise(vendor.requests)]
    assert gaps[2] >= 0.3
    assert retry_after("Thu, 01 Jan 1970 00:01:00 GMT", now=15) == 45
    began = time.monotonic()
    probed(vendor := Vendor(), "deduplicates = false", "rate = 20")
    assert vendor.requests[-1][1] - began >= (len(vendor.requests) - 4) / 20


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deduplicates", "dedupes", "probe.claims.dedupes: unknown key; did you mean `deduplicates`"),
        ('"rejected"', '"refused"', "probe.claims.changed_payload: input should be"),
        ("deduplicates = true", 'window = "24"', 'probe.claims.window: "24" is not a duration'),
        ("{amount}", "{amonut}", "probe.create: unknown placeholder {amonut}; did you mean {amount}"),
        ("{amount}", "5", "probe.create: nothing tells one action from another"),
        ("{id}", "fixed", "probe.create: it carries no key"),
        ("env.PROVIDER_KEY", "env.OTHER", "probe.headers: the environment variable OTHER is not set"),
        ("https://", "", "probe.url: give a whole URL"),
        ("$.data", "data", "probe.effects.items:"),
        ("[probe]", '[probe]\nprofile = "strip"', "did you mean `stripe`"),
    ],
)
def test_a_bad_config_names_file_key_and_cause(offline, tmp_path, old, new, message):
    config = write_config(tmp_path, REMOTE)
    config.write_text(config.read_text().replace(old, new, 1))
    with pytest.raises(ConfigError) as raised:
        load_target(config, ENVIRON)
    assert str(raised.value).startswith(str(config))
    assert message in str(raised.value)


def test_an_unreachable_host_is_named(tmp_path):
    with reserve_port() as unheard:
        result = probe(write_config(tmp_path, f"http://127.0.0.1:{unheard.getsockname()[1]}"), environ=ENVIRON)
    assert "unreachable: could not connect to 127.0.0.1" in result.stopped
    assert set(result.claims.values()) == {"unverified"}


def test_the_command_reports_and_masks_a_secret_that_the_provider_echoes(tmp_path):
    vendor = Vendor(changed="replayed")

    def echoing(*request):
        status, reply, headers = vendor.answer(*request)
        return status, {"caller": KEY, "note": "\x1b[2J{braces}"} | reply, headers

    with serving(echoing) as url:
        config = write_config(tmp_path, url, CLAIMS)
        done = indoubt("probe", config, "--json", "out.json", "--write-profile", "v.toml", cwd=tmp_path, env=ENVIRON)
    assert done.returncode == 1, done.stderr
    assert "changed_payload  rejected   broken      replayed, with 201" in done.stdout
    written = (tmp_path / "out.json").read_text()
    document = json.loads(written)
    assert (document["format"], document["measured"]["changed_payload"]) == (1, "replayed")
    assert document["claims"] == {"deduplicates": "holds", "changed_payload": "broken", "concurrent_safe": "holds"}
    assert KEY not in done.stdout + done.stderr + written + (tmp_path / "v.toml").read_text()
    refused = indoubt("probe", config, "--write-profile", config)
    assert (refused.returncode, "no probe wrote" in refused.stderr) == (2, True)
