import asyncio
import os
import shutil
from pathlib import Path

import pytest

import indoubt
from driving import edit
from indoubt import TOXIPROXY, Answer, Scenario
from indoubt.config.stores import moved
from indoubt.stores.readiness import is_serving
from programs import require_program
from servers import PASSWORD
from verdicts.reading import explain

FOLDER = Path(__file__).parent
RUNNING = 'url = "{env.STORE_URL}"'


def load(url, flaw="none", folder=FOLDER):
    return indoubt.load_config(folder, {**os.environ, "FLAW": flaw, "STORE_URL": url})


def outage(script, needs=(TOXIPROXY,), alone=True):
    def used_once(story):
        uses = [reply for reply in story.replies("consume") if reply.answer is Answer.APPLIED]
        if len(uses) > 1:
            yield story.finding("grant_reused", "Used twice.", *uses, fix="Fail closed.")
        yield " ".join(str(reply.status) for reply in story.replies("consume"))

    scenario = Scenario("store-outage", "A grant is used once across an outage.", about="grants")
    scenario.experiment(used_once, cases=["1", "2"], needs=needs, alone=alone)(script)
    return [scenario]


async def across_an_outage(action, _):
    await action.perform("issue", required=True)
    await action.stores.cut_off("cache")
    await action.perform("consume")
    await action.stores.restore("cache")
    await action.perform("consume")
    await action.stores.cut_off("cache")  # left so, and the next experiment must still find it


@pytest.mark.parametrize(
    ("flaw", "verdict", "replies"), [("none", "pass", "503 200"), ("fails_open", "fail", "200 200")]
)
def test_a_scenario_cuts_a_store_off_and_restores_it(redis_url, flaw, verdict, replies):
    require_program("toxiproxy-server")
    run = indoubt.run(load(redis_url, flaw), scenarios=outage(across_an_outage))
    assert (run.results[0].verdict, run.results[0].notes) == (verdict, (replies,)), explain(run)


def test_an_experiment_that_stops_short_leaves_the_store_reachable(redis_url):
    async def stops_short(action, case):
        await action.perform("issue", required=True)
        await action.perform("consume", required=True)
        await action.stores.cut_off("cache")
        if case == "1":
            raise indoubt.Moot("stopped short")

    require_program("toxiproxy-server")
    run = indoubt.run(load(redis_url), scenarios=outage(stops_short))
    assert run.results[0].verdict == "pass", explain(run)


def test_without_toxiproxy_the_store_is_given_directly_and_its_password_masked(redis_url):
    run = indoubt.run(load(redis_url), scenarios=outage(across_an_outage, needs=()))
    told = repr(run.history.events)
    assert "must list TOXIPROXY" in run.results[0].reason
    assert PASSWORD not in told
    assert "using *** as ***" in told  # the whole URL is masked only where it equals {env.STORE_URL}


def test_a_shared_experiment_may_not_cut_a_store_off(redis_url):
    run = indoubt.run(load(redis_url), scenarios=outage(across_an_outage, needs=(), alone=False))
    assert not any(event.type == "store switched" for event in run.history.events)
    assert "alone=True" in repr(run.history.events)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql+psycopg://a:p%40@db/x?host_a=db", "postgresql+psycopg://a:p%40@10.0.0.1:7/x?host_a=db"),
        ("redis://[::1]:6379/2", "redis://10.0.0.1:7/2"),
    ],
)
def test_only_the_address_of_a_url_moves(url, expected):
    assert moved(url, "10.0.0.1", 7) == expected


def test_a_store_is_ready_only_once_something_serves_behind_its_port(postgres_server, redis_url):
    async def ask():
        async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0) as forwarder:
            hollow = f"tcp://127.0.0.1:{forwarder.sockets[0].getsockname()[1]}"
            return [await is_serving(url) for url in (postgres_server, redis_url, hollow)]

    assert asyncio.run(ask()) == [True, True, False]


@pytest.fixture
def config(tmp_path):
    return Path(shutil.copy(FOLDER / "indoubt.toml", tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (RUNNING, "", "give the `url` of a running store, or an `image`"),
        (RUNNING, 'url = "127.0.0.1:6379"', "stores.cache.url: write a URL with a host"),
        (RUNNING, 'url = "tcp://127.0.0.1"', "stores.cache.url: give the port"),
        (RUNNING, 'url = "redis://127.0.0.1/{wroker}"', "did you mean {worker}?"),
        (RUNNING, 'url = "{env.UNSET}"', "needs the environment variable UNSET"),
        (RUNNING, 'image = "redis"', "stores.cache.port: say which port"),
        (RUNNING, f"{RUNNING}\nport = 1", "stores.cache.port: this entry goes with `image`"),
        ("stores.cache", "stores.gate", "choose another name"),
        ("{cache.url}", "{cache.ulr}", "did you mean {cache.url}?"),
    ],
)
def test_mistakes_are_named(config, old, new, message):
    with pytest.raises(indoubt.ConfigError) as raised:
        load("redis://127.0.0.1", folder=edit(config, (old, new)))
    assert message in str(raised.value)


def test_an_image_with_no_engine_says_what_to_start(config, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{config.parent}/none.sock")
    with pytest.raises(
        indoubt.ConfigError, match=r"stores\.cache\.image: .*(podman system service|`containers` extra)"
    ):
        indoubt.run(load("", folder=edit(config, (RUNNING, 'image = "redis"\nport = 6379'))))
