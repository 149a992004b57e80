"""What the budget service promises and no scenario asks of it."""

import os

import indoubt
from reference_systems.systems import BUDGET, patched


def replies(folder, stores, script):
    """The replies to the labelled steps of a script."""
    scenario = indoubt.Scenario("script", "", about="settlements")
    scenario.experiment(lambda story: ())(script)
    done = indoubt.run(indoubt.load_config(folder, {**os.environ, **stores}), scenarios=[scenario])
    return {reply.label: reply for reply in indoubt.only(indoubt.Replied, done.history.events) if reply.label}


def test_the_clock_is_there_only_when_asked_for(stores, tmp_path):
    async def script(action):
        await action.perform("own", "clock", step={"http": "POST /test/clock", "json": {"advance": 1}})

    folder = patched(BUDGET, tmp_path, "indoubt.toml", ('BUDGET_TEST_CLOCK = "1"', ""))
    assert replies(folder, stores, script)["clock"].status == 404


def test_the_ceiling_holds_before_a_relay_after_it_and_after_a_rebuild(stores):
    async def script(action):
        async def try_the_edge(when):
            for extra in (1, 0):
                action.change("amount", left + extra)
                await action.perform("reserve", f"{when} +{extra}")
            action.change("amount", 0)
            await action.perform("settle", required=True)

        left = 100_000_000 - (await action.perform("balance")).captured["spent"]
        await try_the_edge("unrelayed")
        await action.quiet()
        await try_the_edge("relayed")
        await action.perform("own", step=action.subject.pack("budget")["remove_counter"], required=True)
        await action.perform("own", step={"http": "POST /operator/counter/rebuild"}, required=True)
        await try_the_edge("rebuilt")

    got = replies(BUDGET, stores, script)
    for when in ("unrelayed", "relayed", "rebuilt"):
        assert (got[f"{when} +1"].status, got[f"{when} +0"].status) == (402, 200), when
