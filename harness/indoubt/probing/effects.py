"""Counting effects in the provider's list: only new ones, and only from a reading that is known to be whole."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from itertools import chain
from typing import Any, Literal

from yarl import URL

from indoubt.config.probe import Listing
from indoubt.errors import Inconclusive
from indoubt.probing.listing import Page, Place, Reader, id_of, items_of, name_of, without
from indoubt.probing.sender import Progress, Sender
from indoubt.probing.target import Target
from indoubt.probing.values import OF_AN_ACTION, Path, leaves, mark_of, marks_at, marks_in
from indoubt.steps.response import json_query

_RECENT = 300
_LONG = 4  # pages
_SELECTS_MANY = re.compile(r"\.\.|\.\*|\[\s*[*?]")

Values = dict[str, Any]
Scout = Callable[[], Awaitable[Values]]  # makes one effect
Part = Literal["head", "tail", "whole"]


class Effects:
    def __init__(self, target: Target, step: Listing, sender: Sender, progress: Progress) -> None:
        self._target, self._sender, self._progress = target, sender, progress
        self._reader = Reader(step, sender)
        self.step = step
        self.filtered = bool(set(OF_AN_ACTION) & set(step.placeholders))  # each action has a list of its own
        self.lag = (0.0, 0.0)  # at least, at most
        self.control_leaves: set[str] = set()
        self._old: Counter[str] = Counter()
        self._noted: set[URL] = set()
        self._mark: tuple[str, Path] = ("", ())
        self._anchor: Values = {}
        self._part: Part = "whole"  # where new items appear in a long list
        self._parts: tuple[Part, ...] = ("whole",)  # where to look for the control
        self._tail: Place | None = None

    def mark_of(self, values: Values) -> str:
        return mark_of(values, self._mark[0])

    async def note_old(self, values: Values, scout: Scout | None = None) -> set[str]:
        """Before an action's first request. Gives the marks that the list holds already."""
        if (url := self._target.url_of(self.step, values)) in self._noted:
            return set()
        self._noted.add(url)
        pages: list[Page] = []
        async for page in self._reader.pages(Place(url), values):
            pages.append(page)
            if len(pages) == _LONG and scout and not self.filtered and (top := await self._new_top(pages, scout)):
                pages, self._parts = [top, *pages], ("head",)
                break
        items = items_of(pages)
        listed = Counter(map(name_of, items))
        self._old = self._old | listed if self._old else listed
        if all(id_of(item) is not None for item in items):
            if len(pages) >= _LONG and not self.filtered and self._parts != ("head",):
                self._tail, self._parts = pages[-2].place, ("head", "tail", "whole")
            items = items[:_RECENT] + items[-_RECENT:]  # an id already tells an old item from a new one
        return {mark for item in items for _, leaf in leaves(item) for mark in marks_in(leaf)}

    async def find_control(self, twice: Values, once: Values, since: float) -> None:
        """Learn which field carries an action's value, where new items appear and how late."""
        missed_at, counts = since, (0, 0)
        async for began in self.polls(self.step.patience, "the control"):
            for part in self._parts:
                pages = await self._pages([twice, once], part)
                items = items_of(pages)
                new = without(items, self._old)
                self._mark, counts = self._likeliest_mark(new, twice, once)
                if counts == (2, 1):
                    self.lag = (missed_at - since, time.time() - since)
                    edge = items[: len(new)] if part == "head" else items[-len(new) :]
                    self._part, self._anchor = part if edge == new else self._parts[-1], once
                    self._old.update(map(name_of, new))
                    self.control_leaves = {str(leaf) for _, leaf in leaves(new)}
                    return
                if not items:
                    self._require_right_path(pages[0], twice)
            if counts[0] > 2 or counts[1] > 1:
                break
            missed_at = began
        raise Inconclusive(self._control_failure(counts, len(new)), self._sender.describe(pages[0].exchange))

    async def count(self, actions: Iterable[Values]) -> Counter[str]:
        """New items, by mark."""
        pages = await self._pages([*actions, self._anchor], self._part)
        items = items_of(pages)
        if not self._holds_anchor(items):
            raise Inconclusive(
                "The control has dropped out of `effects`, so a duplicate could be out of sight too. "
                "Ask for more items, or say how to turn pages with `effects.next`.",
                self._sender.describe(pages[0].exchange),
            )
        return Counter(mark for item in without(items, self._old) for mark in marks_at(item, self._mark[1]))

    async def polls(self, patience: float, awaited: str) -> AsyncIterator[float]:
        began = told = time.monotonic()
        while True:
            yield time.time()
            if (waited := time.monotonic() - began) >= patience:
                return
            if time.monotonic() - told > 2:
                told = time.monotonic()
                self._progress(f"waiting for {awaited} to be listed: {waited:.0f} of at most {patience:.0f} s")
            await asyncio.sleep(min(max(0.03, waited / 8), patience - waited))

    async def _new_top(self, pages: list[Page], scout: Scout) -> Page | None:
        """The first page, if a new effect goes on top of it: then the older pages of a long list need no reading."""
        if not pages[0].items or any(id_of(item) is None for item in items_of(pages)):
            return None
        top = await anext(self._reader.pages(pages[0].place, await scout()))
        return top if len(top.items) > 1 and top.items[1:] == pages[0].items[: len(top.items) - 1] else None

    async def _pages(self, actions: list[Values], part: Part) -> list[Page]:
        pages: list[Page] = []
        for url, values in {self._target.url_of(self.step, values): values for values in actions}.items():
            anchored = not self._anchor
            async for page in self._reader.pages(self._tail if part == "tail" and self._tail else Place(url), values):
                pages.append(page)
                if part == "head":
                    anchored = anchored or self._holds_anchor(page.items)
                    if anchored and not without(page.items, self._old):
                        break
        return pages

    def _holds_anchor(self, items: list[Any]) -> bool:
        anchor = self.mark_of(self._anchor)
        from_both_ends = chain.from_iterable(zip(items, reversed(items), strict=True))
        return any(anchor in marks_at(item, self._mark[1]) for item in from_both_ends)

    def _likeliest_mark(self, new: list[Any], twice: Values, once: Values) -> tuple[tuple[str, Path], tuple[int, int]]:
        """One field is used, so that an id or a time which equals some amount is never counted."""
        found = Counter(
            pair for item in new for pair in {(path, mark) for path, leaf in leaves(item) for mark in marks_in(leaf)}
        )
        counts = {
            (name, path): (found[path, mark_of(twice, name)], found[path, mark_of(once, name)])
            for name in ("text", "email", "amount")
            for path in sorted({path for path, _ in found}, key=lambda path: (len(path), path))
        }
        return max(
            counts.items(), key=lambda one: (one[1] == (2, 1), all(one[1]), sum(one[1])), default=(("", ()), (0, 0))
        )

    def _require_right_path(self, page: Page, twice: Values) -> None:
        """Some providers leave an empty list out, so its absence counts once the control shows up elsewhere."""
        reply, parent = page.exchange.response.json, _SELECTS_MANY.split(self.step.items)[0]
        if json_query(parent).find(reply):
            return
        own = {mark_of(twice, name) for name in ("text", "email", "amount")}
        for node in json_query("$..*").find({"reply": reply}):
            members = node.value if isinstance(node.value, list) else []
            if sum(any(own.intersection(marks_in(leaf)) for _, leaf in leaves(one)) for one in members) > 1:
                found = node.path().replace("['reply']", "", 1)
                raise Inconclusive(
                    f'The reply to `effects` has no `{parent}`. The control is listed under items = "{found}[*]".',
                    self._sender.describe(page.exchange),
                )

    def _control_failure(self, counts: tuple[int, int], new: int) -> str:
        if not any(counts):
            seen = f"{new} new items carry none of its values" if new else f"`{self.step.items}` found no new item"
            return (
                f"`effects` never listed the control in {self.step.patience:g} s: {seen}. "
                "Check its path and `items`, or raise `effects.patience`."
            )
        if counts[0] > 2 or counts[1] > 1:
            return f"`effects` lists three requests as {sum(counts)} items. Narrow `items` to one item for each effect."
        return (
            f"The control failed: one payload under two different keys showed {counts[0]} of 2 effects, and another "
            f"{counts[1]} of 1. The list hides effects, or the provider merges requests whatever their keys."
        )
