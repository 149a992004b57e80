"""Send the same action again under the same key. There must be one effect and one story about it."""

from collections.abc import Iterator

from indoubt import (
    KEY,
    KILL,
    Action,
    Answer,
    Finding,
    Inconclusive,
    Replied,
    Scenario,
    Story,
    Subject,
    false_claim,
    only,
    outcome,
)

scenario = Scenario(
    "same-key-same-payload",
    "Repeats in sequence, at once and after a restart leave one effect and agree.",
    needs=(KEY,),
)

REPEAT = "repeat"
AT_ONCE = "at once"
_BURSTS, _COPIES = 16, 4


def one_effect_and_one_answer(story: Story) -> Iterator[Finding | str]:
    submits = story.replies("submit")
    for reply in submits:
        yield from false_claim(story, reply)
    if not story.effects:
        raise Inconclusive("The action had no effect, so there was nothing to repeat.", f"reply: {submits[0].text}")
    if not story.control.has_answers:
        return
    done = next((reply for reply in only(Replied, story.events) if reply.answer is Answer.APPLIED), None)
    for reply in submits:
        overlaps = not done or reply.asked < done.seq or reply.label != REPEAT
        if reply.answer is Answer.NOT_APPLIED or not (overlaps or _agrees(story, reply)):
            yield story.finding(
                "misreported",
                f"The action was applied, but the same request sent again was answered `{reply.answer}`.",
                done,
                reply,
                fix="Store the payload's digest and the result with the key, and give that result to every repeat.",
            )
        elif reply.is_server_error and not overlaps:
            yield f"A repeat got a {reply.status} in place of the stored result. It claims nothing, and did no harm."
    yield from outcome(story)
    if not (story.final and story.final.answer.in_doubt):
        return
    if done:
        message = f"The action was reported applied, yet repeats left it `{story.final.answer}`."
        yield story.finding("misreported", message, done, story.final, fix="Let no repeat overwrite a stored outcome.")
    elif not story.fault:
        raise Inconclusive("The service never learned of an effect that met no fault: its timeout may be too short.")


def _agrees(story: Story, repeat: Replied) -> bool:
    if not repeat.answer.understood and not repeat.is_server_error:
        raise story.unreadable(repeat)
    return repeat.answer in (Answer.APPLIED, Answer.ACCEPTED, Answer.SILENT)


@scenario.experiment(one_effect_and_one_answer)
async def in_sequence(action: Action) -> None:
    await action.submit()
    await action.complete()
    await action.submit(REPEAT)
    await action.submit(REPEAT)


@scenario.experiment(one_effect_and_one_answer)
async def at_once(action: Action) -> None:
    await action.submit_together(_COPIES, AT_ONCE)
    await action.complete()


@scenario.experiment(one_effect_and_one_answer, needs=(KILL,))
async def after_a_restart(action: Action) -> None:
    await action.submit()
    await action.complete()
    await action.restart()
    await action.submit(REPEAT)


def callers_that_can_race(subject: Subject) -> list[str]:
    """A command takes far longer to start than any such race lasts."""
    return [""] if subject.operation.submit.http else []


@scenario.experiment(lambda story: (), cases=callers_that_can_race)  # only the ledger's count is judged
async def in_bursts(action: Action) -> None:
    await action.submit_in_bursts(_BURSTS, _COPIES, AT_ONCE)
