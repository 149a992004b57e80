"""Whether a store that is starting takes clients yet. A published port accepts before the program behind it does."""

import asyncio
import struct
from urllib.parse import unquote, urlsplit

from indoubt.config.stores import address_of, is_postgres

_STAYS_OPEN = 0.25
_STARTING_UP = b"\0C57P03\0"  # PostgreSQL's cannot_connect_now


async def is_serving(url: str) -> bool:
    try:
        async with asyncio.timeout(1):
            reader, writer = await asyncio.open_connection(*address_of(url))
    except OSError:
        return False
    try:
        if is_postgres(url):
            user = unquote(urlsplit(url).username or "postgres")
            startup = struct.pack(">HH", 3, 0) + f"user\0{user}\0\0".encode()
            writer.write(struct.pack(">I", len(startup) + 4) + startup)
        async with asyncio.timeout(_STAYS_OPEN):
            greeting = await reader.read(4096)
        return bool(greeting) and _STARTING_UP not in greeting
    except TimeoutError:
        return not is_postgres(url)  # most stores wait for the client to speak
    except OSError:
        return False
    finally:
        writer.close()
