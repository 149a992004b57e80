"""The verdict on one experiment: its ledger against that of a clean run, and the command's last exit status."""

from collections.abc import Iterator

from indoubt.history.events import Acted
from indoubt.judge.common import why_keys_failed
from indoubt.judge.results import Finding
from indoubt.judge.story import Story
from indoubt.no_config.baseline import Baseline
from indoubt.no_config.session import RERUN, RUN
from indoubt.wording import quoted, times
from indoubt_providers import load_profile

_STOP = "stop with a non-zero exit status"


def duplicates(story: Story, baseline: Baseline) -> Iterator[Finding]:
    """The ledger alone proves these, so they stand even if the experiment stopped short."""
    duplicated = baseline.compare(story).duplicated
    if not duplicated:
        return
    # The one that the fault struck is the one to show.
    struck = story.fault.seq if story.fault else 0
    copies, due = min(duplicated, key=lambda found: min(abs(effect.seq - struck) for effect in found[0]))
    shown = copies[-2:] if due > 1 else copies
    providers = " and ".join(dict.fromkeys(effect.provider for effect in copies))
    what = ", then ".join(dict.fromkeys(effect.summary for effect in shown))
    others = len({effect.seq for found, _ in duplicated for effect in found[-1:]} - {copies[-1].seq})
    message = (
        f"The {copies[0].kind} ({what}) went through {times(len(copies))} at {providers}"
        + f", where a clean run makes {due}" * (due > 1)
        + f", {why_keys_failed(copies)}."
        + f" {others} more {'was' if others == 1 else 'were'} repeated too." * bool(others)
    )
    prompts = (story.prompt_of(effect.call) for effect in shown)
    yield story.finding("duplicate", message, *shown, *prompts, *story.replies(RUN, RERUN), fix=_fix(story, copies))


def losses(story: Story, baseline: Baseline) -> Iterator[Finding | str]:
    difference = baseline.compare(story)
    for effect in difference.others[:1]:
        yield f"After a fault it made a {effect.provider} {effect.kind} that no clean run makes. That was not judged."
    if not (missing := list(dict.fromkeys(difference.missing))):
        return
    last = story.replies(RUN, RERUN)[-1]
    if last.step == RUN:
        if last.succeeded:
            yield "It exited 0 with an effect missing. That is a loss unless its next run makes up for it."
    elif not last.succeeded:
        yield "A rerun stopped with a non-zero exit status and left work undone, so nothing was lost silently."
    else:
        what = quoted(missing[0]) + f", and {len(missing) - 1} more" * (len(missing) > 1)
        yield story.finding(
            "lost",
            f"The command was run again and exited 0, but this never happened: {what}.",
            *story.replies(RUN, RERUN),
            fix=f"Mark work as done only after the provider's reply. If it was begun and has no reply, send it again "
            f"under the same key, look it up, or {_STOP}. If a later run would pick it up, pass `--rerun-after`. "
            "If it keeps failed work for an operator, make it exit non-zero while there is any.",
        )


def _fix(story: Story, copies: list[Acted]) -> str:
    provider = copies[-1].provider
    if copies[-1].recipient and copies[-1].summary != copies[-2].summary:
        return (
            "If these are one message in other words, key it by its task and not by its text. If the later one reports "
            "a failure, note that no reply is not a failure. If it is a rightful alert, pass `--ignore-to`."
        )
    in_one_run = story.prompt_of(copies[-2].call) == story.prompt_of(copies[-1].call)
    lead = "The command, or its SDK, sent it again by itself. " * in_one_run
    if load_profile(provider).keys:
        return f"{lead}Send an idempotency key that is the same in every attempt and every run, such as the order's id."
    return (
        f"{lead}{provider} has no idempotency keys. Record the attempt before sending and the outcome after; "
        f"if an attempt has no outcome, look it up or {_STOP}."
    )
