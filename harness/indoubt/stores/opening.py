"""Finds or starts each store for a run."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from indoubt.config.config import Config
from indoubt.config.placeholders import fill
from indoubt.config.stores import address_of, moved
from indoubt.errors import ConfigError, Inconclusive
from indoubt.history.secrets import Secrets
from indoubt.service.engine import start_container
from indoubt.service.processes import Workspace
from indoubt.stores.readiness import is_serving
from indoubt.waiting import poll

_LOG_LINES = 10


@asynccontextmanager
async def open_stores(config: Config, workspace: Workspace, worker: int) -> AsyncIterator[dict[str, str]]:
    """The URL of each, by name. Containers are removed at the end."""
    async with AsyncExitStack() as stack:
        urls = {name: store.filled_url(config.environ, worker) for name, store in config.stores.items()}
        for name in (name for name, store in config.stores.items() if store.image):
            try:
                urls[name] = await _start(config, name, urls[name], workspace, worker, stack)
            except (ConfigError, Inconclusive) as error:
                secrets = Secrets()
                for password in config.stores[name].secrets(config.environ, worker):
                    secrets.add(password)
                cause = secrets.mask(f"{error}\n{getattr(error, 'detail', '')}".strip())
                raise ConfigError(f"{config.path}: stores.{name}.image: {cause}") from None
        yield urls


async def _start(config: Config, name: str, url: str, workspace: Workspace, worker: int, stack: AsyncExitStack) -> str:
    store, inside = config.stores[name], address_of(url)[1]
    assert store.image
    env = {key: fill(text, store.values(config.environ, worker)) for key, text in store.env.items()}
    start = partial(start_container, store.image, env=env, ports=[inside], mark=workspace.mark)
    container = await asyncio.to_thread(start)
    stack.push_async_callback(asyncio.to_thread, container.remove)
    url = moved(url, *await asyncio.to_thread(container.address, inside))

    async def is_up_or_gone() -> bool:
        return await is_serving(url) or await asyncio.to_thread(container.exit_status) is not None

    limit = config.service.ready_within
    in_time = await poll(is_up_or_gone, limit, 0.1)
    if not in_time or await asyncio.to_thread(container.exit_status) is not None:
        log = (await asyncio.to_thread(container.log)).splitlines()[-_LOG_LINES:]
        cause = "exited" if in_time else f"did not serve port {inside} within {limit:g} s (`service.ready_within`)"
        raise Inconclusive(f"The container {cause}.", "\n".join(log))
    return url
