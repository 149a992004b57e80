"""What clean runs of a command do, and how another ledger differs from that. Pure functions of the history."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from indoubt.history.events import Acted, Called
from indoubt.judge.story import Story


class Group(NamedTuple):
    """Effects that count as copies of each other: messages to one address, or payments of one amount."""

    kind: str
    label: str | None  # the address or the amount; None where it differs from one clean run to the next


class Target(NamedTuple):
    """One call of a clean run that had an effect."""

    provider: str
    kind: str  # that the call asks for
    addresses: tuple[str, ...]  # empty where any will do
    skipped: int  # so many calls like it come first
    name: str

    @property
    def subject(self) -> str:
        return f"{self.provider}-{self.kind}"


@dataclass
class Difference:
    duplicated: list[tuple[list[Acted], int]] = field(default_factory=list)  # the copies, and how many were due
    missing: list[str] = field(default_factory=list)
    others: list[Acted] = field(default_factory=list)  # like nothing in a clean run, as an alert to an operator is


def neutral(text: str, story: Story) -> str:
    """With placeholders for the action's own values, so that it can be compared across actions."""
    for name in ("id", "email", "text", "principal"):
        value = story.began.values[name]
        text = text.replace(value, f"{{{name}}}").replace(value.replace("-", ""), f"{{{name}}}")
    return text


class Baseline:
    def __init__(self, clean: Sequence[Story], ignored: Collection[str] = ()) -> None:
        self._first = first = clean[0]
        self._ignored = {address.lower() for address in ignored}
        # A cancelled authorization counts only where that is the whole work, as in the check of a card.
        self._only_releases = {effect.provider for effect in first.all_effects if effect.released}
        self._only_releases -= {effect.provider for effect in first.all_effects if not effect.released}
        tallies = [Counter(group for group, _ in self._labelled(story)) for story in clean]
        self._fixed = {group for group, count in tallies[0].items() if all(one[group] == count for one in tallies)}
        wordings = [{_wording(effect, story) for effect in story.all_effects} for story in clean]
        self._wordings = wordings[0] if all(one == wordings[0] for one in wordings) else None
        self._due: defaultdict[Group, list[Acted]] = defaultdict(list)
        for group, effect in self._labelled(first):
            self._due[group if group in self._fixed else Group(group.kind, None)].append(effect)
        summaries = [Counter(neutral(effect.summary, story) for effect in story.all_effects) for story in clean]
        least, most = reduce(and_, summaries), reduce(or_, summaries)
        self._summaries = {summary: count for summary, count in least.items() if most[summary] == count}

    @property
    def is_empty(self) -> bool:
        return not self._due

    def targets(self) -> list[Target]:
        made: defaultdict[int, list[Acted]] = defaultdict(list)
        for effect in self._first.all_effects:
            if self._labels(effect, self._first):
                made[effect.call].append(effect)
        totals = Counter((call.provider, call.asks_for) for call in self._first.calls if call.seq in made)
        places: Counter[tuple[str, str | None]] = Counter()
        earlier: list[Called] = []
        targets = []
        for call in (call for call in self._first.calls if call.asks_for):
            if effects := made.get(call.seq):
                assert call.asks_for
                addresses = tuple(neutral(address, self._first) for address in call.recipients)
                if any(Group(call.asks_for, address) not in self._fixed for address in addresses):
                    addresses = ()
                places[sort := (call.provider, call.asks_for)] += 1
                batch = f" and {len(effects) - 1} more" * (len(effects) > 1)
                place = f" {places[sort]} of {totals[sort]}" * (totals[sort] > 1)
                name = f"{call.asks_for}{place} ({self._name(effects[0])}{batch})"
                target = Target(call.provider, call.asks_for, addresses, 0, name)
                targets.append(target._replace(skipped=sum(is_like(one, target, self._first) for one in earlier)))
            earlier.append(call)
        return targets

    def compare(self, story: Story) -> Difference:
        difference = Difference()
        made: defaultdict[Group, list[Acted]] = defaultdict(list)
        strangers = []
        for group, effect in self._labelled(story):
            loose = Group(group.kind, None)
            worded_alike = not effect.recipient or self._wordings is None or _wording(effect, story) in self._wordings
            if group in self._fixed:
                made[group].append(effect)
            elif loose in self._due and worded_alike:
                made[loose].append(effect)
            else:
                strangers.append(effect)
        for effect in strangers:
            # A payment of another amount stands in for one that is missing, and is otherwise one too many.
            alike = [group for group in self._due if group.kind == effect.kind and not effect.recipient]
            lacking = [group for group in alike if len(made[group]) < len(self._due[group])]
            (made[(lacking or alike)[0]] if alike else difference.others).append(effect)
        for group, due in self._due.items():
            effects = sorted(made[group], key=lambda effect: effect.seq)
            repeats = list(self._repeats(effects, due, story))
            spare = {effect.seq for copies, allowed in repeats for effect in copies[allowed:]}
            distinct = [effect for effect in effects if effect.seq not in spare]
            if repeats or len(effects) > len(due):
                difference.duplicated.append(repeats[0] if repeats else (effects, len(due)))
            seen = Counter(neutral(effect.summary, story) for effect in distinct)
            absent = list((Counter(neutral(effect.summary, self._first) for effect in due) - seen).elements())
            difference.missing += absent[: max(0, len(due) - len(distinct))]
        return difference

    def _repeats(self, effects: list[Acted], due: list[Acted], story: Story) -> Iterator[tuple[list[Acted], int]]:
        """Copies that the count alone would miss, because another effect of the group is missing."""
        identical: defaultdict[str, list[Acted]] = defaultdict(list)
        alike: defaultdict[str, list[Acted]] = defaultdict(list)
        for effect in effects:
            identical[effect.fingerprint].append(effect)
            alike[neutral(effect.summary, story)].append(effect)
        allowed = max(Counter(effect.fingerprint for effect in due).values())
        repeats = [(copies, allowed) for copies in identical.values() if len(copies) > allowed]
        yield from repeats or (
            (copies, self._summaries[summary])
            for summary, copies in alike.items()
            if len(copies) > self._summaries.get(summary, len(copies))
        )

    def _labelled(self, story: Story) -> Iterator[tuple[Group, Acted]]:
        for effect in story.all_effects:
            if not effect.released or effect.provider in self._only_releases:
                yield from ((Group(effect.kind, label), effect) for label in self._labels(effect, story))

    def _labels(self, effect: Acted, story: Story) -> list[str]:
        labels = effect.recipient.split(", ") if effect.recipient else [effect.summary]
        return [neutral(label, story) for label in labels if label not in self._ignored]

    def _name(self, effect: Acted) -> str:
        return neutral(effect.summary, self._first)


def is_like(call: Called, target: Target, story: Story) -> bool:
    addresses = tuple(neutral(address, story) for address in call.recipients)
    return (call.provider, call.asks_for) == (target.provider, target.kind) and target.addresses in ((), addresses)


def _wording(effect: Acted, story: Story) -> str:
    return neutral(effect.summary.replace(effect.recipient, "") if effect.recipient else "", story)
