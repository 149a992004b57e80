"""Reading the provider's list of effects, page by page."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

from yarl import URL

from indoubt.config.probe import Listing
from indoubt.errors import Inconclusive
from indoubt.probing.paging import onward
from indoubt.probing.sender import Exchange, Sender
from indoubt.steps.response import json_query

MAX_PAGES = 5000
_ATTEMPTS = 3


@dataclass(frozen=True)
class Place:
    url: URL
    seen: int = 0  # items on the pages before


@dataclass(frozen=True)
class Page:
    place: Place
    items: list[Any]
    exchange: Exchange


def id_of(item: Any) -> Any:
    found = item.get("id") if isinstance(item, dict) else None
    return found if isinstance(found, str | int) else None


def name_of(item: Any) -> str:
    """The same for an item on every reading."""
    return json.dumps(item, sort_keys=True) if (found := id_of(item)) is None else f"id {found}"


def items_of(pages: list[Page]) -> list[Any]:
    """An item that was pushed on to the next page while the list was read is one item."""
    if len(pages) == 1:
        return pages[0].items
    items: list[Any] = []
    before: dict[Any, Any] = {}
    for page in pages:
        items += [item for item in page.items if id_of(item) is None or before.get(id_of(item)) != item]
        before |= {id_of(item): item for item in page.items}
    return items


def without(items: list[Any], old: Counter[str]) -> list[Any]:
    met: Counter[str] = Counter()
    new = []
    for item in items:
        met[name := name_of(item)] += 1
        if met[name] > old.get(name, 0):
            new.append(item)
    return new


class Reader:
    def __init__(self, step: Listing, sender: Sender) -> None:
        self._step, self._sender = step, sender
        self._turning: set[str] = set()  # the parameters that last turned a page

    async def pages(self, place: Place, own: Mapping[str, Any]) -> AsyncIterator[Page]:
        page = self._page(place, await self._get(place.url, own))
        names: set[str] = set()
        for _ in range(MAX_PAGES):
            yield page
            names.update(map(name_of, page.items))
            if not (following := await self._following(page, names, own)):
                return
            page = following
        raise Inconclusive(f"`effects` has more than {MAX_PAGES:,} pages. Narrow it, as with a filter on {{since}}.")

    async def _following(self, page: Page, names: set[str], own: Mapping[str, Any]) -> Page | None:
        url, seen, told = page.place.url, page.place.seen + len(page.items), self._step.next
        last = id_of(page.items[-1]) if page.items else None
        way = onward(url, page.exchange.response, last, seen, told)
        if not way or (not page.items and (told or way.guesses == [url])):
            return None

        def turned(guess: URL) -> set[str]:
            return {name for name, value in guess.query.items() if url.query.get(name) != value}

        for guess in sorted(way.guesses, key=lambda guess: turned(guess) != self._turning):
            if guess.origin() != url.origin():
                raise Inconclusive(
                    f"The next page of `effects` is at {guess.origin()}, which the config does not name."
                )
            exchange = await self._get(guess, own)
            if exchange.refused:
                continue
            found = self._page(Place(guess, seen), exchange)
            if not found.items:
                if way.promised:
                    continue
                further = not told and page.items and onward(guess, exchange.response, None, seen, None)
                return found if further else None
            repeated = found.items == page.items if last is None else name_of(found.items[-1]) in names
            if not repeated:
                self._turning = turned(guess)
                return found
        raise Inconclusive(
            "`effects` has another page, and the probe could not get it. Say how with `effects.next`.",
            self._sender.describe(page.exchange),
        )

    async def _get(self, url: URL, own: Mapping[str, Any]) -> Exchange:
        for _ in range(_ATTEMPTS):
            exchange = await self._sender.send(self._step, own, url=url)
            if 0 < exchange.status < 500:
                break
        return exchange

    def _page(self, place: Place, exchange: Exchange) -> Page:
        require_accepted("effects", exchange, self._sender)
        if exchange.response.json is None:
            raise Inconclusive("`effects` did not answer with JSON of at most 8 MB.", self._sender.describe(exchange))
        items = json_query(self._step.items).find(exchange.response.json).values()
        if len(items) == 1 and isinstance(items[0], list):  # "$.data" for "$.data[*]"
            return Page(place, items[0], exchange)
        return Page(place, list(items), exchange)


def require_accepted(entry: str, exchange: Exchange, sender: Sender) -> None:
    if exchange.accepted:
        return
    if not exchange.response.delivered:
        cause = f"The provider is unreachable: {exchange.response.absence}. Check `url`."
    elif not exchange.status:
        cause = f"`{entry}` got no answer: {exchange.response.absence}."
    elif exchange.status in (401, 403):
        cause = f"The provider refused the credential with {exchange.status}. Check the key in `api_key` or `headers`."
    elif exchange.status < 400:
        cause = f"`{entry}` was redirected, and a probe follows no redirect. Put the final address in `url`."
    else:
        cause = f"`{entry}` was answered with {exchange.status}. Change that entry."
    raise Inconclusive(cause, sender.describe(exchange))
