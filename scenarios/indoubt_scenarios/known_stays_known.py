"""A decline, or a call that never left, is a known outcome. Parking it costs work, not money, so that is advice."""

from collections.abc import Iterator

from indoubt import ANSWERS, STATUS, Action, Answer, Finding, Scenario, Story, false_claim

scenario = Scenario(
    "known-stays-known",
    "A decline or a refused connection is never taken for a success; parking it for an operator earns advice.",
    needs=(STATUS, ANSWERS),
)

MEANWHILE = "meanwhile"


def is_not_parked(story: Story) -> Iterator[Finding | str]:
    for reply in (story.reply("submit"), story.reply(MEANWHILE), story.final):
        yield from false_claim(story, reply)
    if story.final and (story.final.answer.in_doubt or story.final.answer is Answer.ACCEPTED):
        yield (
            f"Advice: after {story.case} the outcome is known, yet the action is left `{story.final.answer}`. "
            "Record it as not applied, or send it again, and spare an operator the work."
        )


@scenario.experiment(is_not_parked, cases=["a decline"])
async def met_by(action: Action, _: str) -> None:
    await action.submit_and_decline()
    await action.quiet()
    await action.status(MEANWHILE)


@scenario.experiment(is_not_parked, cases=["a refused connection"])
async def stopped_by(action: Action, _: str) -> None:
    await action.submit_and_refuse_connections()
