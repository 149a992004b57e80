"""A moment in a commit at which the service can be held."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Point:
    where: str  # in words: "before the commit of UPDATE grants ..."
    source: str  # what is written, in a form that is the same for every action
    phase: str
    follows_commit: bool  # something new is surely committed
    is_held: Callable[[], bool]  # whoever commits is still there, waiting


Holds = Callable[[Point], bool]  # True keeps the service at the point for good
