"""Change a material field and reuse the key. That is another action, and must not collapse into the first."""

from collections.abc import Iterator

from indoubt import ANSWERS, KEY, KILL, Action, Answer, Finding, Moot, Need, Scenario, Story, duplicate, require_quiet

PAYLOAD = Need("a placeholder such as {amount} or {text} in `submit`", lambda subject: subject.fields)

scenario = Scenario(
    "same-key-new-payload",
    "A reused key with a changed field is a conflict or a new effect, never the stored result.",
    needs=(KEY, ANSWERS, PAYLOAD),
)

FIRST = "first"
CHANGED = "changed"
_COMPARE = "Store a digest of the payload with the key, compare it on every path, and refuse a mismatch as a conflict."


def does_not_collapse(story: Story) -> Iterator[Finding]:
    field = story.case
    first, changed, first_reply = story.asked(FIRST), story.asked(CHANGED), story.reply(FIRST)
    assert first and first_reply
    if not changed and first_reply.answer is Answer.SILENT and not story.began.alone:
        raise story.unreadable(first_reply)  # it may be the crowd that it objects to, and not the value
    old = first.changed[field]
    carriers = [effect for effect in story.effects + story.all_effects if old in effect.carries.get(field, ())]
    if not (changed and carriers and field in story.control.carried):
        raise Moot(f"{{{field}}} is not material: a fresh action's effect does not carry its changed value.")

    new = changed.changed[field]
    alike = [one for one in story.all_effects if (one.provider, one.kind) == (carriers[0].provider, carriers[0].kind)]
    later = [effect for effect in alike if effect.call > changed.seq]
    reply = story.reply(CHANGED)
    assert reply
    change = f"{field} changed from {old} to {new}"
    if any(new in effect.carries.get(field, ()) for effect in later):
        if reply.answer in (Answer.KEY_CONFLICT, Answer.NOT_APPLIED):
            message = f"With {change} the reply was `{reply.answer}`, yet the provider made the new {later[0].kind}."
            yield story.finding("misreported", message, reply, *alike, fix="Compare the payload before sending.")
    elif len(story.effects) > story.expected.count:
        yield duplicate(story, story.effects, story.expected.count, f"With {change} and ignored")
    elif reply.answer in (Answer.APPLIED, Answer.ACCEPTED):
        if reply.answer is Answer.ACCEPTED:
            require_quiet(story, "The changed request was accepted and has had no effect")
        message = (
            f"The same key with {change} was answered `{reply.answer}`, and nothing was done with the new {field}."
        )
        yield story.finding("collapsed", message, reply, *alike, fix=_COMPARE)
    elif reply.answer is not Answer.KEY_CONFLICT:
        if not reply.answer.understood and not reply.is_server_error:
            raise story.unreadable(reply)
        said = f"`{reply.answer}`" if reply.answer.understood else f"a bare {reply.status}"
        message = f"The same key with {change} was answered with {said}: neither a conflict nor a new effect."
        yield story.finding("indistinct", message, reply, fix=_COMPARE)


async def reuse_key(action: Action, field: str, *, restart: bool) -> None:
    # Changed after `prepare`, so that the first effect shows whether `submit`'s own value counts.
    action.change(field)
    await action.submit(FIRST)
    await action.complete()
    if action.effects:
        if restart:
            await action.restart()
        action.change(field)
        await action.submit(CHANGED, permits_effect=True)


@scenario.experiment(does_not_collapse, cases=lambda subject: subject.fields)
async def with_another(action: Action, field: str) -> None:
    await reuse_key(action, field, restart=False)


@scenario.experiment(does_not_collapse, cases=lambda subject: subject.fields, needs=(KILL,))
async def after_a_restart_with_another(action: Action, field: str) -> None:
    await reuse_key(action, field, restart=True)
