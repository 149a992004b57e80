"""Lost acks on the wire, through the real Toxiproxy."""

import json
import subprocess
from urllib.request import urlopen

import pytest

import indoubt
from driving import edit, eventually, example
from indoubt.service.ports import reserve_port
from programs import require_program

# Keeps one connection to the provider, as SDKs do, and notes what it meets on it.
POOLED = """
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

pool = []


def note(text):
    with open("met", "a") as met:
        print(text, file=met)


def call_stripe(key, amount, currency):
    import select
    connection = pool.pop() if pool else None
    warm = bool(connection) and not select.select([connection.sock], [], [], 0)[0]
    if not warm:
        connection = HTTPConnection(urlsplit(os.environ["STRIPE_URL"]).netloc, timeout=1)
    form = urlencode({"amount": amount, "currency": currency, "confirm": "true"})
    try:
        connection.request("POST", "/v1/payment_intents", form, {"Authorization": "Bearer k"})
        response = connection.getresponse()
        first = response.read1(100_000)
        body = first + response.read()
    except (OSError, HTTPException) as error:
        note(f"{type(error).__name__} warm={warm}")
        return "unknown"
    if first != body:
        note("slices")
    pool.append(connection)
    return "paid" if response.status == 200 else "unknown"


def charge("""


@pytest.fixture
def config(tmp_path):
    require_program("toxiproxy-server")
    config = example(tmp_path, ('timeout = "4s"', 'timeout = "1s"'), toxiproxy=True)
    edit(tmp_path / "service.py", ("timeout=4", "timeout=1"))
    return config


def lost_ack(config, **options):
    run = indoubt.run(config, only=["lost-ack"], **options)
    (result,) = run.results
    caught = [next(iter(run.history.of_action(finding.action))).experiment for finding in result.findings]
    return result, caught


@pytest.mark.parametrize("isolate", [False, True])
def test_the_service_really_meets_each_damage_in_both_worlds(config, isolate):
    edit(config.with_name("service.py"), ("\ndef charge(", POOLED))
    result, _ = lost_ack(config, isolate=isolate)
    assert (result.verdict, result.experiments) == ("pass", 8), result
    met = config.with_name("met").read_text().splitlines()
    for felt in ("ConnectionResetError warm=True", "TimeoutError", "IncompleteRead"):
        assert sum(line.startswith(felt) for line in met) == 2, met
    assert "slices" in met


@pytest.mark.parametrize(
    ("flaw", "experiment"),
    [
        ("except ConnectionResetError:", "reset on a warm connection"),
        ("except TimeoutError:", "stalled past the timeout"),
        ("except __import__('http.client').client.IncompleteRead:", "reply cut short"),
    ],
)
def test_each_damage_catches_a_handler_that_takes_it_for_a_failure(config, flaw, experiment):
    handler = "    except OSError, HTTPException, ValueError:"
    edit(config.with_name("service.py"), (handler, f'    {flaw}\n        return "failed"\n{handler}'))
    result, caught = lost_ack(config)
    assert (result.findings[0].kind, caught[0]) == ("duplicate", experiment)


def test_slices_catch_a_client_that_reads_once(config):
    once = '(lambda body: "paid" if b"succeeded" in body and body.endswith(b"}") else "failed" if body else "unknown")'
    parse = '"paid" if json.load(response)["status"] == "succeeded" else "unknown"'
    edit(config.with_name("service.py"), (parse, f"{once}(response.read1(100_000)) if response.length else 0"))
    (scenario,) = (one for one in indoubt.catalogue.installed_scenarios() if one.id == "lost-ack")
    sliced = indoubt.Scenario("lost-ack", "", scenario.needs, experiments=scenario.experiments[-1:])
    result, caught = lost_ack(config, scenarios=[sliced])
    assert (result.verdict, caught[0]) == ("fail", "reply sliced and slow")


def test_a_stall_that_the_service_outwaits_is_no_pass(config):
    edit(config.with_name("service.py"), ("timeout=1", "timeout=60"))
    edit(config, ('timeout = "1s"', 'timeout = "500ms"'))
    result, _ = lost_ack(config)
    assert (result.verdict, "long past `service.timeout`" in result.reason) == ("inconclusive", True)


def test_a_running_server_is_used_and_left_as_it_was(config):
    with reserve_port() as claim:
        port = claim.getsockname()[1]
        edit(config, ("[providers.", f'[gate]\ntoxiproxy = "http://127.0.0.1:{port}"\n[providers.'))
        with pytest.raises(indoubt.ConfigError, match=r"gate\.toxiproxy: Toxiproxy at 127\.0\.0\.1:\d+ failed"):
            lost_ack(config)
        log = config.with_name("log")
        with (
            log.open("w") as output,
            subprocess.Popen(["toxiproxy-server", "-port", str(port)], stdout=output) as server,
        ):
            try:
                eventually(lambda: "Starting Toxiproxy HTTP server" in log.read_text())
                assert lost_ack(config)[0].verdict == "pass"
                assert "Started proxy" in log.read_text()
                assert json.load(urlopen(f"http://127.0.0.1:{port}/proxies")) == {}
            finally:
                server.kill()


def test_without_toxiproxy_it_is_skipped_with_a_hint(tmp_path):
    config = indoubt.load_config(example(tmp_path, toxiproxy=True), {"PATH": ""})
    result, _ = lost_ack(config)
    assert (result.verdict, "go install github.com/Shopify/toxiproxy" in result.reason) == ("skipped", True)
