"""What the scenarios that kill at each commit share. Each kill has a sibling action, which its `item` names."""

from collections.abc import Iterator
from dataclasses import replace

from indoubt import Finding, Interrupted, Replied, Story, by_own_values, duplicate, only


def kills(story: Story) -> list[Interrupted]:
    return list(only(Interrupted, story.events))


def replies_around(story: Story, kill: Interrupted, *names: str) -> list[Replied]:
    return [reply for reply in story.replies(*names) if reply.item == kill.item]


def under(story: Story, kill: Interrupted, finding: Finding) -> Finding:
    """Names the point, and shows that kill and its sibling's steps in place of the other siblings'."""
    steps = [event for event in story.events if getattr(event, "item", None) == kill.item]
    own = range(steps[0].seq, steps[-1].seq + 1)
    killed = [event.seq for event in steps if event.seq <= kill.seq][-2:]
    shown = {seq for seq in finding.evidence if seq in own} | set(killed)
    where = kill.where if len(kill.where) <= 100 else f"{kill.where[:97]}..."
    return replace(finding, message=f"{finding.message} The kill came {where}.", evidence=tuple(sorted(shown)))


def acted_once_each(story: Story) -> Iterator[Finding]:
    """The runner counts the effects of all siblings together, where one that has none would hide another's second."""
    for expected in story.control.effects:
        for effects in by_own_values(story.effects_like(expected)):
            if len(effects) > expected.count:
                yield duplicate(story, effects, expected.count, "Across a kill")
