"""What every email profile shares: addresses, and one message as an effect."""

import re
from collections.abc import Iterable
from typing import Any

from .decoding import flatten
from .dialect import Call, Json
from .shapes import as_list

# A comma inside a quoted display name separates nothing.
_LIST_ITEM = re.compile(r'(?:"[^"]*"|[^,])++')


def bare_address(address: Any) -> str:
    """`a@example.com` from `Ann <A@example.com>`; empty when it is no address."""
    if not isinstance(address, str):
        return ""
    bare = address.strip().removesuffix(">").rpartition("<")[2].strip().lower()
    return bare if re.fullmatch(r"[^@\s<>]+@[^@\s<>]+", bare) else ""


def bare_addresses(lists: Any) -> tuple[str, ...]:
    """From one comma-separated list or several. Whatever is no address gives an empty string."""
    items = (item for text in as_list(lists) for item in _LIST_ITEM.findall(text if isinstance(text, str) else "?"))
    return tuple(bare_address(item) for item in items if item.strip())


def everyone_in(fields: Json) -> list[str]:
    return [address for name in ("to", "cc", "bcc") for address in bare_addresses(fields.get(name))]


def record_email(call: Call, id: str, subject: Any, to: Iterable[str], chosen: Any) -> None:
    """`to` holds bare addresses. `chosen` is what the sender wrote, with nothing that a second send would change."""
    recipient = ", ".join(sorted(set(to)))
    call.issued.append(id)
    call.record_effect("email", id, f'"{subject or ""}" to {recipient}', flatten(chosen), recipient=recipient)
