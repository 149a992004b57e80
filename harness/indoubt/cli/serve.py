"""`indoubt serve`."""

import argparse
from typing import Any
lazy import asyncio

lazy from indoubt.serving.plan import plan_of
lazy from indoubt.serving.serve import serve

_FAULTS = {
    "lose-ack": "the provider acts and the connection closes with no reply",
    "drop-request": "the connection closes and the provider gets nothing",
    "stall": "the provider acts and the reply never comes",
    "applied-then-500": "the provider acts and answers with a server error",
}


def add_command(commands: Any) -> None:
    parser = commands.add_parser("serve", help="run one fake provider alone, for any test suite")
    parser.add_argument("profile", metavar="PROFILE", help="a profile's name, such as stripe, or a profile file")
    parser.add_argument("--port", type=int, metavar="N", help="default: any free one")
    parser.add_argument("--control-port", type=int, metavar="N", help="for smtp: the port of the HTTP endpoints")
    parser.add_argument("--window", metavar="24h", help='how long a key is remembered; "none" turns keys off')
    parser.add_argument("--lag", metavar="1s", help="how far a search trails")
    parser.add_argument("--webhook", metavar="URL", help="where to send signed webhooks")
    meanings = "; ".join(f"{name}: {meaning}" for name, meaning in _FAULTS.items())
    parser.add_argument(
        "--fault", choices=_FAULTS, metavar="NAME", help=f"for calls that ask for an effect. {meanings}"
    )
    parser.add_argument("--times", type=int, metavar="N", help="fault only the first N, and again after each reset")
    parser.set_defaults(handler=_serve)


def _serve(options: argparse.Namespace) -> int:
    asyncio.run(serve(plan_of(options)))
    return 0
