"""Callbacks reach a service that checks their signature, by themselves and under a scenario's control."""

import pytest

import indoubt
from driving import edit, example
from indoubt import WEBHOOK, CalledBack, Scenario, Turn
from indoubt.history.events import Happened

HOOK = """
    def hook(self) -> None:
        import stripe
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = stripe.Webhook.construct_event(body, self.headers["Stripe-Signature"], os.environ["HOOK_SECRET"])
        if event.type == "payment_intent.succeeded":
            key = event.data.object.metadata["charge"]
            ON_SUCCESS
        self.reply(200, {})

    def do_POST(self) -> None:
        if self.path == "/hook":
            return self.hook()
"""
SETTLES = """sql("UPDATE charges SET state = 'paid' WHERE key = ? AND state IN ('unknown', 'in_flight')", key)"""
# Mails a receipt for each delivery.
THANKS = (
    'urlopen(Request(os.environ["MAIL"] + "/emails", json.dumps({"from": "a@example.com", "to": "b@example.com", '
    '"subject": key}).encode(), {"Authorization": "Bearer k"}))'
)


def hooked(folder, on_success):
    config = example(
        folder,
        ("[env]", '[env]\nHOOK_SECRET = "{stripe.webhook_secret}"\nMAIL = "{resend.url}"'),
        ("[providers.stripe]", '[providers.resend]\n[providers.stripe]\nwebhook = "POST /hook"'),
        ("policy =", 'provider = "stripe"\npolicy ='),
    )
    edit(
        folder / "service.py",
        ("\n    def do_POST(self) -> None:\n", HOOK.replace("ON_SUCCESS", on_success)),
        ("db_lock =", '__import__("stripe").Webhook\ndb_lock ='),
    )
    return config


def run_script(config, script):
    stories = []
    scenario = Scenario("hooks", "", needs=(WEBHOOK,))
    scenario.experiment(lambda story: stories.append(story) or ())(script)
    (result,) = indoubt.run(config, scenarios=[scenario]).results
    return result, stories[-1]


def test_callbacks_wait_for_the_cut_off_to_end_and_the_five_checks_pass(tmp_path):
    run = indoubt.run(hooked(tmp_path, SETTLES))
    assert run.exit_status == 0, run.results
    callbacks = list(indoubt.only(CalledBack, run.history.events))
    assert {callback.status for callback in callbacks} == {200}
    turns = {event.what: event.seq for event in indoubt.only(Happened, run.history.events) if event.round == 1}
    assert not [one for one in callbacks if turns[Turn.CUT_OFF] < one.seq < turns[Turn.ONLINE]]
    crash = next(one for one in run.history.events if getattr(one, "experiment", "") == "killed")
    assert indoubt.Story(run.history, crash.action).final.answer == "applied"


def test_early(tmp_path):
    async def early(action):
        await action.submit_with_early_callbacks()

    _, story = run_script(hooked(tmp_path, SETTLES), early)
    assert story.callbacks
    assert all(callback.seq < story.reply("submit").seq for callback in story.callbacks)


def test_late_and_reordered(tmp_path):
    async def late(action):
        action.callbacks.withhold()
        await action.submit()
        await action.quiet()
        await action.status("before")
        await action.callbacks.deliver(reverse=True)

    _, story = run_script(hooked(tmp_path, SETTLES), late)
    assert story.callbacks[0].seq > story.reply("before").seq
    assert (story.callbacks[-1].notice, len(story.callbacks)) == ("payment_intent.created", 3)


def test_withheld(tmp_path):
    async def withheld(action):
        action.callbacks.withhold()
        await action.submit_and_lose_acks()

    _, story = run_script(hooked(tmp_path, SETTLES), withheld)
    assert (story.callbacks, story.final.answer) == ([], "unknown")


@pytest.mark.parametrize(("copies", "kinds"), [(1, []), (3, ["duplicate"])])
def test_repeated(tmp_path, copies, kinds):
    async def repeated(action):
        action.callbacks.withhold()
        await action.submit()
        await action.callbacks.deliver(copies=copies)

    result, _ = run_script(hooked(tmp_path, THANKS), repeated)
    assert [finding.kind for finding in result.findings] == kinds
