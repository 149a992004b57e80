"""Serve the API, or set its stores up."""

import argparse
import asyncio
from pathlib import Path

from budget import counter, db


async def reset(ceiling: int) -> None:
    async with db.transaction() as tx:
        await tx.run(f'DROP SCHEMA IF EXISTS "{db.NAMESPACE}" CASCADE; CREATE SCHEMA "{db.NAMESPACE}"')
        await tx.run(Path(__file__).with_name("schema.sql").read_text())
        await tx.run("INSERT INTO budget (ceiling) VALUES (%s)", ceiling)
    await counter.reset()


parser = argparse.ArgumentParser(prog="budget", description=__doc__)
commands = parser.add_subparsers(dest="command", required=True)
commands.add_parser("serve").add_argument("port", type=int)
commands.add_parser("reset", help="erase everything, and start a new budget").add_argument("cents", type=int)
args = parser.parse_args()
if args.command == "reset":
    asyncio.run(reset(args.cents))
else:
    from budget import api  # it needs Stripe's settings, which `reset` does not

    api.serve(args.port)
