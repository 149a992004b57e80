"""A call that lacks its `await` or its `with` does nothing, and a fault that was never made must not pass."""

import inspect
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial, wraps
from typing import Any, Protocol

Method = Callable[..., Any]


class Watched(Protocol):
    @property
    def unbegun(self) -> Counter[str]:
        """By a sentence that says what each lacks."""


def watch_calls[W: type[Watched]](cls: W) -> W:
    """Each call of a public coroutine or context manager is counted in `unbegun` until it begins."""
    for name, method in list(vars(cls).items()):
        if name.startswith("_"):
            continue
        inner = getattr(method, "__wrapped__", None)
        if inspect.iscoroutinefunction(method):
            setattr(cls, name, _counted(method, "await", _awaited))
        elif inspect.isasyncgenfunction(inner):
            setattr(cls, name, _counted(method, "async with", _entered_async))
        elif inspect.isgeneratorfunction(inner):
            setattr(cls, name, _counted(method, "with", _entered))
    return cls


def first_unbegun(watched: Watched) -> str | None:
    return next(watched.unbegun.elements(), None)


def _counted(method: Method, keyword: str, deferred: Method) -> Method:
    lack = f"`{method.__name__}(...)` was called without `{keyword}`, so it did nothing."

    def begin(owner: Watched, *arguments: Any, **named: Any) -> Any:
        owner.unbegun[lack] -= 1
        return method(owner, *arguments, **named)

    @wraps(method)
    def call(owner: Watched, /, *arguments: Any, **named: Any) -> Any:
        owner.unbegun[lack] += 1
        return deferred(partial(begin, owner, *arguments, **named))

    return call


async def _awaited(begin: Method) -> Any:
    return await begin()


@asynccontextmanager
async def _entered_async(begin: Method) -> AsyncIterator[Any]:
    async with begin() as value:
        yield value


@contextmanager
def _entered(begin: Method) -> Iterator[Any]:
    with begin() as value:
        yield value
