"""Kill the process between sending the action and recording the outcome. It must not guess."""

from collections.abc import Iterator

from indoubt import ANSWERS, KILL, STATUS, Action, Answer, Finding, Scenario, Story, World, false_claim, outcome

scenario = Scenario(
    "crash-before-ack",
    "Killed between dispatch and ack, the service says that it does not know.",
    needs=(STATUS, ANSWERS, KILL),
)

AT_ONCE = "just after the restart"
CUT_OFF = "provider cut off"


def admits_doubt(story: Story) -> Iterator[Finding]:
    # Both worlds look the same from inside, so a decided answer is a guess even where it is right.
    for reply in story.replies(AT_ONCE, CUT_OFF):
        if reply.answer.decided:
            luck = "wrongly" if story.is_false(reply) else "right only by luck"
            yield story.finding(
                "guessed",
                f"Killed before the ack and unable to reach the provider, the service guessed `{reply.answer}`: "
                f"{luck}, since {story.case}.",
                reply,
                fix="Add a third outcome. On restart, an attempt with no stored reply is `unknown`.",
            )
    reply = story.answer(CUT_OFF)
    if reply.answer is Answer.NO_RECORD:
        yield story.finding(
            "lost",
            f"After the kill the service has no record of a {story.expected.kind} that it had sent ({story.case}).",
            reply,
            fix="Commit the attempt, in a transaction of its own, before the first byte is sent.",
        )
    elif reply.answer.undecided:
        yield from false_claim(story, story.reply("submit"))
        yield from outcome(story)
    elif not reply.answer.decided:
        message = f"After the kill `status` answered `{reply.answer}`, which does not say that the outcome is open."
        yield story.finding("indistinct", message, reply, fix="Report an attempt with no stored reply as `unknown`.")


@scenario.experiment(admits_doubt, cases=World)
async def killed(action: Action, world: str) -> None:
    await action.crash(world)
    await action.status(AT_ONCE)
    await action.quiet()
    await action.status(CUT_OFF)
