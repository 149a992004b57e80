"""Every way in which one service's commits can be seen."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from indoubt.commits.files import FileWatch
from indoubt.commits.points import Holds, Point
from indoubt.commits.postgres import Tap
from indoubt.config.config import Config
from indoubt.config.stores import address_of, is_postgres, moved
from indoubt.service.processes import Workspace

_INSISTS_ON_SSL = {"require", "verify-ca", "verify-full", "true", "1"}


@dataclass
class CommitWatch:
    stores: dict[str, str]  # their URLs, each PostgreSQL's through a tap
    files: FileWatch | None = None
    holds: Holds | None = None  # None: every commit goes by
    blind_spots: list[str] = field(default_factory=list)

    def reach(self, point: Point) -> bool:
        return bool(self.holds and self.holds(point))


@asynccontextmanager
async def watch_commits(config: Config, workspace: Workspace, stores: Mapping[str, str]) -> AsyncIterator[CommitWatch]:
    watch = CommitWatch(dict(stores))
    async with AsyncExitStack() as stack:
        if config.strace_program:
            watch.files = FileWatch(config.strace_program, workspace, watch.reach)
            stack.push_async_callback(watch.files.close)
        else:
            watch.blind_spots.append("commits to files are seen only with `strace` on PATH, on Linux")
        for name, url in stores.items():
            if not is_postgres(url):
                continue
            options = parse_qs(urlsplit(url).query)
            if _INSISTS_ON_SSL & {*options.get("sslmode", ()), *options.get("ssl", ())}:
                watch.blind_spots.append(f"`stores.{name}.url` insists on SSL, which hides its commits")
                continue
            tap = Tap(address_of(url), watch.reach).listening(config.document.gate.listen)
            watch.stores[name] = moved(url, *await stack.enter_async_context(tap))
        yield watch
