"""A grant is a capability for one use. Every replay is refused, in words that say not to try again."""

import asyncio
import textwrap
from collections.abc import Iterator

from indoubt import (
    KILL,
    Action,
    Answer,
    Finding,
    Inconclusive,
    Line,
    Moot,
    Replied,
    Scenario,
    Story,
    Subject,
    World,
    false_claim,
    require_quiet,
)

scenario = Scenario("grant-single-use", "One use succeeds, and every replay gets `replay_rejected`.", about="grants")

CHANGED = "changed payload"
UNAPPROVED, HUNG_UP, CLEAN = "not as issued", "the caller hangs up", "after a clean use"
_AT_ONCE = 32
_LONGEST_QUOTE = 120
_AMOUNTS_DRAWN = 8
_PAUSES = (0, 0.05, 0.2, 0.5)  # a result may be kept for less than a quiet period
_DISTINCT = "Answer a replay with a code of its own, which the caller reads as: this is a duplicate, do not retry."


def at_most_one_use(story: Story, replies: list[Replied]) -> Iterator[Finding]:
    """`replies` are to the uses of one grant."""
    uses = [reply for reply in replies if reply.answer is Answer.APPLIED]
    if len(uses) > 1:
        fix = (
            "Consume a grant in one conditional update, committed before it is acted on, and refuse if no row changed."
        )
        yield story.finding("grant_reused", f"One grant was used {len(uses)} times.", *uses[:2], fix=fix)
    for reply in replies:
        # A payload that the grant was not issued for may be refused as such, before anyone asks whether it is spent.
        mismatch = reply.label == CHANGED and reply.answer is Answer.REJECTED
        if reply.answer in (Answer.APPLIED, Answer.REPLAY_REJECTED) or mismatch:
            continue
        if reply.answer is Answer.SILENT and not reply.is_server_error:
            raise story.unreadable(reply)
        entry = f"`grants.{story.began.operation}.answers.replay_rejected`"
        said = textwrap.shorten(reply.text, _LONGEST_QUOTE, placeholder="...")
        message = f"A replay of a used grant got `{said}`, which does not match {entry}."
        hint = f" If only a replay gets this reply, the config is at fault: change {entry} to match it."
        fix = _DISTINCT + hint * (not reply.is_server_error)
        yield story.finding("indistinct", message, *uses[:1], reply, fix=fix)


def used_once(story: Story) -> Iterator[Finding]:
    replies = story.replies("consume")
    if any(reply.answer is Answer.APPLIED for reply in replies):
        yield from at_most_one_use(story, replies)
    elif all(reply.answer is Answer.REPLAY_REJECTED for reply in replies):
        message = "A fresh grant was refused as a replay every time, so nobody could use it."
        yield story.finding("lost", message, replies[0], fix="Let exactly one of several callers win the update.")
    else:
        raise Inconclusive("No use of a fresh grant succeeded.", f"reply: {replies[0].text}")


async def use(action: Action) -> None:
    await action.perform("issue", required=True)
    await action.perform("consume")


def payload(subject: Subject) -> list[str]:
    """Another principal, or another name for the grant, would be refused for a reason of its own."""
    naming = {"principal", *({"id"} & set(subject.fields_of("issue", "id")))}
    return [field for field in subject.fields_of("consume", "id") if field not in naming]


@scenario.experiment(used_once)
async def in_sequence(action: Action) -> None:
    await use(action)
    await action.perform("consume", "replay")
    await action.perform("consume", "replay")


@scenario.experiment(used_once, cases=["1", "2", "3"])  # nothing can hold the race open, so it is run more than once
async def at_once_in_burst(action: Action) -> None:
    await action.perform("issue", required=True)
    await action.take_the_floor()
    await asyncio.gather(*(action.perform("consume", "at once", queue=False) for _ in range(_AT_ONCE)))


@scenario.experiment(used_once, needs=(KILL,))
async def after_a_restart(action: Action) -> None:
    await use(action)
    await action.restart()
    await action.perform("consume", "replay")


def where_it_pays(subject: Subject) -> list[str]:
    """A grant has no policy, and a notice of its use may rightly be sent again."""
    return [""] if subject.effects and subject.effects[0].kind != "email" else []


@scenario.experiment(lambda story: (), cases=where_it_pays, needs=(KILL,))  # only the ledger's count is judged
async def killed_before_the_ack(action: Action) -> None:
    await action.perform("issue", required=True)
    await action.crash(World.APPLIED, Line.OPEN)
    await action.quiet()
    await action.reconnect()
    await action.perform("consume", "replay")


@scenario.experiment(used_once, cases=payload)
async def with_another(action: Action, field: str) -> None:
    await use(action)
    action.change(field)
    await action.perform("consume", CHANGED)


def approved_fields(subject: Subject) -> list[str]:
    """Only the ledger shows which values were acted on: a service may rightly ignore those that `consume` sends."""
    return [field for field in payload(subject) if field in subject.fields_of("issue")] if subject.effects else []


def acts_only_as_approved(story: Story) -> Iterator[Finding]:
    field, use = story.case, story.asked(UNAPPROVED)
    assert use
    other = use.changed[field]
    for effect in story.all_effects:
        carried = effect.carries.get(field, [])
        # One that holds both values may only be noting what was asked for.
        if carried == [other] or (other in carried and str(other) in effect.summary.replace(".", "")):
            yield story.finding(
                "unapproved",
                f"A grant that was issued for another {field} led to the {effect.kind}: {effect.summary}.",
                effect,
                story.reply(UNAPPROVED),
                fix="Store the approved values with the grant. Act on those, or refuse a use that differs.",
            )


@scenario.experiment(acts_only_as_approved, cases=approved_fields)
async def first_used_with_another(action: Action, field: str) -> None:
    drawn = [action.values[field]]
    for _ in range(_AMOUNTS_DRAWN if field == "amount" else 1):
        action.change(field)
        drawn.append(action.values[field])
    # A grant may rightly cover a smaller amount, or one a little larger.
    approved, other = (min(drawn), max(drawn)) if field == "amount" else drawn
    action.change(field, approved)
    await action.perform("issue", required=True)
    action.change(field, other)
    await action.perform("consume", UNAPPROVED)


def result_is_kept(story: Story) -> Iterator[Finding]:
    *_, result = story.replies(HUNG_UP)
    if result.answer is Answer.APPLIED:
        if story.control.effects and not story.effects:
            require_quiet(story, f"`result` says `applied`, and the {story.expected.kind} has not been made")
            yield from false_claim(story, result)
        return
    clean = story.reply(CLEAN)
    if not (result.answer.understood or (clean and clean.answer is Answer.APPLIED)):
        raise story.unreadable(result)
    yield story.finding(
        "lost",
        "The caller hung up on `consume`. The grant is spent, and `result` does not say what came of it.",
        result,
        fix="Store the result with the grant, whether or not the reply can be sent, and give it to the same caller.",
    )


async def learns_result(action: Action, label: str = HUNG_UP) -> bool:
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        if (await action.perform("result", label)).answer is Answer.APPLIED:
            return True
    await action.quiet()
    return (await action.perform("result", label)).answer is Answer.APPLIED


@scenario.experiment(result_is_kept, cases=lambda subject: [""] if "result" in subject.table.steps else [])
async def after_a_hang_up(action: Action) -> None:
    await action.perform("issue", required=True)
    await action.perform("consume", hang_up=True)
    if await learns_result(action):
        return
    if (await action.perform("consume", "again")).answer is Answer.APPLIED:
        raise Moot("Not tried: a lost reply to `consume`, as the service drops a use whose caller has left.")
    clean = action.sibling()  # it shows whether the config can read a result at all
    await clean.perform("issue", required=True)
    await clean.perform("consume", permits_effect=True)
    await learns_result(clean, CLEAN)
