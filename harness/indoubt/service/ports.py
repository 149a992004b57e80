"""Ports for the service."""

import asyncio
import random
import socket

# Below the range that the system gives to outgoing connections, which could take the port during a restart.
_PORTS = range(20000, 32000)
_HANG_UP_LIMIT = 0.1


def reserve_port() -> socket.socket:
    """A UDP socket whose port number is free for TCP. While it is open, no other run picks that number."""
    for port in random.SystemRandom().sample(_PORTS, 200):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as trial:
                trial.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            return claim
    raise OSError("no free port")


async def accepts(host: str, port: int, *, forwarded: bool = False) -> bool:
    """An engine that forwards a port accepts for the service, and then hangs up if that is not listening."""
    try:
        async with asyncio.timeout(1):
            reader, writer = await asyncio.open_connection(host, port)
    except OSError:
        return False
    try:
        async with asyncio.timeout(_HANG_UP_LIMIT):
            return not forwarded or bool(await reader.read(1))
    except OSError as error:
        return isinstance(error, TimeoutError)
    finally:
        writer.close()
