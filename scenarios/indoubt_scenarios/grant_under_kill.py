"""Killed at any commit of `consume`, a grant is used at most once, and its replays are refused as such."""

from collections.abc import Iterator
from functools import partial

from indoubt import COMMITS, KILL, Action, Answer, Finding, Scenario, Story
from indoubt_scenarios.grant_single_use import at_most_one_use
from indoubt_scenarios.shared.sweeping import acted_once_each, kills, replies_around, under

scenario = Scenario(
    "grant-under-kill",
    "Killed at each commit of `consume`, a grant succeeds at most once and then gets `replay_rejected`.",
    needs=(KILL, COMMITS),
    about="grants",
)

KILLED, AT_ONCE, REPLAY = "killed", "just after the restart", "replay"


def used_at_most_once(story: Story) -> Iterator[Finding]:
    yield from acted_once_each(story)
    for kill in kills(story):
        # Until its quiet period is over, the service may still be finding out what became of the use.
        replies = replies_around(story, kill, "consume")
        judged = [reply for reply in replies if reply.label == REPLAY or reply.answer is Answer.APPLIED]
        yield from (under(story, kill, finding) for finding in at_most_one_use(story, judged))


@scenario.experiment(used_at_most_once, alone=True)
async def killed_at_each_commit(action: Action) -> None:
    async for grant in action.commits.sweep():
        await grant.perform("issue", required=True)
        permits = bool(kills(action.story))
        use = partial(grant.perform, "consume", KILLED, permits_effect=permits)
        await action.commits.kill_during(use, even_unseen=True)  # it may answer long before it commits
        if (await grant.perform("consume", AT_ONCE)).answer not in (Answer.APPLIED, Answer.REPLAY_REJECTED):
            await action.quiet()
        for _ in range(2):
            await grant.perform("consume", REPLAY)
    if not any(used_at_most_once(action.story)):
        action.commits.require_seen()
