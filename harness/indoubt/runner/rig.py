"""What lasts for a whole run: the history, the gate's sockets, the service's port and the scratch folder."""

import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from indoubt.config.config import Config
from indoubt.config.stores import address_of, moved
from indoubt.gate.listeners import Listeners
from indoubt.gate.ties import Ties
from indoubt.gate.toxiproxy import Toxiproxy, open_toxiproxy
from indoubt.history.log import History
from indoubt.runner.values import Mint
from indoubt.service.ports import reserve_port
from indoubt.service.processes import Workspace
from indoubt.stores.opening import open_stores

Progress = Callable[[str], None]


@dataclass
class Rig:
    config: Config
    workspace: Workspace
    listeners: Listeners
    addresses: dict[str, tuple[str, int]]  # as the service is given them: the gate's, or Toxiproxy's in front of it
    port: int
    worker: int
    progress: Progress
    history: History = field(default_factory=History)
    ties: Ties = field(default_factory=Ties)
    mint: Mint = field(default_factory=Mint)
    action_numbers: itertools.count[int] = field(default_factory=lambda: itertools.count(1))
    stores: dict[str, str] = field(default_factory=dict)  # their URLs, through Toxiproxy if it runs
    toxiproxy: Toxiproxy | None = None
    service_starts: int = 0
    kill_works: bool | None = None  # until a kill has been tried on a held call


@asynccontextmanager
async def open_rig(config: Config, worker: int, progress: Progress, *, with_toxiproxy: bool) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        listeners = Listeners()
        stack.push_async_callback(listeners.close)
        for name in config.providers:
            await listeners.listen(config, name, behind_front=with_toxiproxy)
        await listeners.listen_as_proxy(config)
        port = stack.enter_context(reserve_port()).getsockname()[1]
        workspace = Workspace()
        stack.callback(workspace.close)
        rig = Rig(config, workspace, listeners, dict(listeners.addresses), port, worker, progress)
        rig.stores = await stack.enter_async_context(open_stores(config, workspace, worker))
        if with_toxiproxy:
            rig.toxiproxy = await stack.enter_async_context(open_toxiproxy(config, workspace))
            for name, address in listeners.addresses.items():
                fixed = config.providers[name].port if name in config.providers else None
                rig.addresses[name] = await rig.toxiproxy.front(name, address, fixed)
            for name, url in rig.stores.items():
                # A reserved port, which no outgoing connection can take while the store is cut off.
                front = config.document.gate.listen, stack.enter_context(reserve_port()).getsockname()[1]
                await rig.toxiproxy.front_store(name, front, address_of(url))
                rig.stores[name] = moved(url, *front)
        yield rig
