"""Trying a window from just inside its end and just outside."""

from indoubt import Action, Answer, Asked, Inconclusive, Replied, Story, only

INSIDE, OUTSIDE = "just inside the window", "just outside the window"


def _margin(window: int) -> int:
    """Real time passes too, so the edge itself cannot be hit."""
    return max(1, min(window // 10, 60))


async def to_just_inside(action: Action, window: int) -> None:
    action.change("margin", _margin(window))  # puts it in the history, for `require_in_time`
    await action.advance_clock(window - _margin(window))


async def to_just_outside(action: Action, window: int) -> None:
    await action.advance_clock(2 * _margin(window))


def require_in_time(story: Story, opened: Replied, inside: Replied) -> None:
    """Before blaming a service for closing a window early, make sure that the run itself was not too slow."""
    margin = next(step.changed["margin"] for step in only(Asked, story.events) if "margin" in step.changed)
    if inside.at - story.history.events[opened.asked].at >= margin:
        raise Inconclusive("The run was so slow that the window may really have ended.")


def was_granted(story: Story, label: str) -> bool:
    """Whether a `reserve` succeeded. No reply at all is neither a yes nor a no."""
    reply = story.replies(label)[-1]
    if reply.answer is Answer.SILENT and not reply.is_server_error:
        raise story.unreadable(reply)
    return reply.succeeded
