"""Fake payment and email providers that keep a ledger of what really happened."""

from .clock import Clock
from .errors import ErrorKind
from .keys import KeyRules
from .ledger import Attempt, Ledger
from .profile import Profile, load_profile, profile_names
from .provider import InFlight, Provider
from .wire import Callback, Course, Effect, Notice, Outcome, Reading, Reply, Request

__all__ = [
    "Attempt",
    "Callback",
    "Clock",
    "Course",
    "Effect",
    "ErrorKind",
    "InFlight",
    "KeyRules",
    "Ledger",
    "Notice",
    "Outcome",
    "Profile",
    "Provider",
    "Reading",
    "Reply",
    "Request",
    "load_profile",
    "profile_names",
]
