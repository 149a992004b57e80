"""Where a list's next page may be. A reply seldom names the parameter, so there may be several guesses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from yarl import URL

from indoubt.config.probe import NextPage
from indoubt.steps.response import Response, json_query

_NEXT = re.compile(r"(odata)?next(page)?(url|uri|link|href|cursor|token|offset|after|startingafter)?|(end)?cursor")
_MORE = re.compile(r"has(more|next)(pages?)?|more")
_TOTAL = re.compile(r"total(count|items|results|elements)?|count")
_PAGES = re.compile(r"totalpages|pages|pagecount|lastpage")
_CURSOR_PARAMS = ("cursor", "page", "after", "starting_after", "page_token", "pageToken", "offset", "next", "start")
_ID_PARAMS = ("starting_after", "after", "after_id", "cursor", "since_id")


@dataclass(frozen=True)
class Onward:
    guesses: list[URL]
    promised: bool = False  # the reply says that there are more items, so an empty page is a wrong guess


def onward(url: URL, reply: Response, last_id: Any, seen: int, told: NextPage | None) -> Onward | None:
    """`seen` is how many items the pages so far have held. None at the end of the list."""
    if told:
        return _as_told(url, reply, seen, told)
    if link := re.search(r'<([^>]*)>[^,<]*rel="?next\b', reply.headers.get("Link", "")):
        return Onward([url.join(URL(link[1]))])
    facts = list(_facts(reply.json))
    more = next((value for name, _, value in facts if _MORE.fullmatch(name) and isinstance(value, bool)), None)
    if more is False:
        return None
    for name, spelled, value in sorted(facts, key=lambda fact: "next" not in fact[0]):
        if _NEXT.fullmatch(name) and value and not isinstance(value, bool):
            if str(value).startswith(("/", "?", "http://", "https://")):
                return Onward([url.join(URL(str(value)))])
            if name == "cursor" and str(value) in url.query.values():
                continue  # an echo of the request
            own = re.sub(r"^next_?(.)", lambda found: found[1].lower(), spelled)
            return Onward(_with_each(url, (own, *_CURSOR_PARAMS), value), promised=bool(more))
    numbers = {name: value for name, _, value in facts if type(value) is int}
    page = numbers.get("page", numbers.get("currentpage"))
    unread = any(_TOTAL.fullmatch(name) and value > seen for name, value in numbers.items())
    unturned = page is not None and any(_PAGES.fullmatch(name) and value > page for name, value in numbers.items())
    if not (more or unread or unturned):
        return None
    by_id = _with_each(url, _ID_PARAMS, last_id) if last_id is not None else []
    by_number = [*_turned(url, "page", page), *_with_each(url, ("offset", "skip"), seen)]
    numbered = not more or page is not None or "offset" in numbers
    return Onward([*by_number, *by_id] if numbered else [*by_id, *by_number], promised=True)


def _as_told(url: URL, reply: Response, seen: int, told: NextPage) -> Onward | None:
    if told.param and told.count:
        pages = told.count == "pages"
        return Onward(_turned(url, told.param, None) if pages else _with_each(url, (told.param,), seen))
    node = json_query(told.value or "$").find_one(reply.json)
    if node is None or not node.value:
        return None
    return Onward(_with_each(url, (told.param,), node.value) if told.param else [url.join(URL(str(node.value)))])


def _turned(url: URL, param: str, page: int | None) -> list[URL]:
    if page is None and url.query.get(param, "").isdigit():
        page = int(url.query[param])
    # Where pages count from 0, the second is 1.
    return [url.update_query({param: number}) for number in ((1, 2) if page is None else (page + 1,))]


def _with_each(url: URL, params: tuple[str, ...], value: Any) -> list[URL]:
    return [url.update_query({param: str(value)}) for param in dict.fromkeys(params)]


def _facts(body: Any, under: str = "") -> Iterator[tuple[str, str, Any]]:
    """What a page says outside its arrays: each field's name in plain letters, as it is spelled, and its value."""
    for spelled, value in body.items() if isinstance(body, dict) else ():
        name = re.sub("[^a-z]", "", spelled.lower())
        if isinstance(value, dict):
            yield from _facts(value, name)
        elif not isinstance(value, list):
            yield (under + name if under == "next" else name), spelled, value
        elif name == "links":
            links = (link for link in value if isinstance(link, dict) and link.get("rel") == "next")
            yield from (("next", "next", link.get("href")) for link in links)
