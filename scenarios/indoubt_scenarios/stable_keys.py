"""An outbound key names one action: the same on every attempt, and never that of another."""

from collections.abc import Iterator

from indoubt import (
    KEY,
    KILL,
    Action,
    Answer,
    Called,
    Finding,
    Inconclusive,
    Moot,
    Need,
    Policy,
    Scenario,
    Story,
    Subject,
)

scenario = Scenario(
    "stable-keys",
    "No resend acts again under another key, no two actions share one, and what is done is not sent again.",
)

OTHER = "another action"
AGAIN = "after it was done"
HAS_ID = Need("{id} in `submit`", lambda subject: "id" in subject.sent)


def requests(story: Story) -> list[Called]:
    return [
        one for one in story.calls if (one.provider, one.asks_for) == (story.expected.provider, story.expected.kind)
    ]


def keys_differ(story: Story) -> Iterator[Finding]:
    other, reply = story.asked(OTHER), story.reply(OTHER)
    assert other and reply
    earlier: dict[str | None, Called] = {
        call.key: call for call in requests(story) if call.seq < other.seq and call.key is not None
    }
    later = [call for call in requests(story) if call.seq > other.seq]
    if not earlier:
        raise Moot("The service sends no idempotency key, so there is none for two actions to share.")
    if shared := next((call for call in later if call.key in earlier), None):
        yield story.finding(
            "key_shared",
            f"Two actions with {story.case} went to the provider under one key, so the second could not happen.",
            earlier[shared.key],
            shared,
            reply,
            fix="Derive the provider key from the principal, the operation and the caller's key together.",
        )


def calls_no_more(story: Story) -> Iterator[Finding]:
    retry, done = story.asked(AGAIN), story.reply("status") or story.reply("submit")
    assert retry and done
    again = [call for call in requests(story) if call.seq > retry.seq]
    if again and story.policy is Policy.REFUSE and done.answer is Answer.APPLIED:
        message = "A retry of a completed action was sent to the provider, although the policy is `refuse`."
        yield story.finding("resent", message, retry, again[0], fix="Answer a completed action from what is stored.")


def twins(subject: Subject) -> list[str]:
    has_principals = subject.config.service.login or "principal" in subject.sent
    return ["the same payload", *(["the same key from two principals"] if has_principals else [])]


@scenario.experiment(keys_differ, cases=twins, needs=(HAS_ID,))
async def two_actions_with(action: Action, alike: str) -> None:
    await action.submit()
    await action.complete()
    other = action.sibling()
    for name in ("amount", "email", "text") if alike == "the same payload" else ("id",):
        other.change(name, action.values[name])
    if alike != "the same payload":
        other.change("principal")
    try:
        await other.prepare()
        if action.subject.prepare_lingers:
            await action.quiet()
        await other.submit(OTHER, permits_effect=True)
    except Inconclusive as refusal:  # `prepare` or `login` may rightly want those values to be unique
        raise Moot(f"Not tried: two actions with {alike}. {refusal.reason}") from None
    await other.settle()


# A new key that the provider's own guards make harmless is no fault, so only the ledger is judged.
@scenario.experiment(lambda story: (), needs=(KILL, KEY))
async def resent_before_and_after_a_restart(action: Action) -> None:
    with action.outage():
        await action.submit_into_outage()
        await action.retry()
        await action.restart()
    await action.retry()


@scenario.experiment(calls_no_more, needs=(KEY,))
async def retried_once_done(action: Action) -> None:
    await action.submit()
    await action.complete()
    await action.retry(AGAIN)
