"""`action.stores`: taking the service's own stores away."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from indoubt.errors import Inconclusive, Skip, nearest
from indoubt.history.events import StoreSwitched
from indoubt.runner.acting import Acting
from indoubt.runner.actor import Actor


class Stores(Acting):
    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    async def cut_off(self, name: str) -> None:
        """Closes the store's connections and refuses new ones, until `restore` or the end of the experiment."""
        self._actor.require_alone("cuts a store off")
        await self._switch(name, reachable=False)

    @asynccontextmanager
    async def outage(self, name: str) -> AsyncIterator[None]:
        """For `async with`, in a `one_by_one` phase or alone. The service may be down from now until a `restart`."""
        self._actor.require_apart("cuts a store off")
        await self._switch(name, reachable=False)
        self._actor.stage.may_be_down = True
        self._actor.note_fault()
        try:
            yield
        finally:
            await self.restore(name)

    async def restore(self, name: str) -> None:
        await self._switch(name, reachable=True)

    async def restore_all(self) -> None:
        self._actor.stage.may_be_down = False
        for name in sorted(self._actor.stage.stores_cut_off):
            await self.restore(name)

    async def _switch(self, name: str, reachable: bool) -> None:
        stage = self._actor.stage
        if name not in stage.rig.stores:
            raise Inconclusive(f"No store is called `{name}`; {nearest(name, stage.rig.stores)}")
        if not stage.rig.toxiproxy:
            raise Skip("The experiment must list TOXIPROXY among its needs.")
        await stage.switch_store(name, reachable)
        stage.history.record(StoreSwitched(action=self._actor.number, store=name, reachable=reachable))
