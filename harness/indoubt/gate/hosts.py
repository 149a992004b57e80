"""What the gate does for each host name: answer as a fake, pass through, or refuse."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from indoubt_providers import load_profile, profile_names

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _among(host: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(host.lower().removesuffix("."), pattern.lower()) for pattern in patterns)


@dataclass
class Hosts:
    faked: dict[str, Iterable[str]] = field(default_factory=dict)  # patterns, by provider
    allowed: list[str] = field(default_factory=list)
    advice: str = "list it in a provider's `hosts` to fake it, or in `gate.allow_hosts` to reach it"

    def provider_of(self, host: str) -> str | None:
        return next((provider for provider, patterns in self.faked.items() if _among(host, patterns)), None)

    def passes(self, host: str) -> bool:
        """A faked host never does, however wide `allow_hosts` is."""
        return _among(host, self.allowed) and not self.provider_of(host)

    def refusal(self, host: str) -> str:
        profile = next((name for name in profile_names() if _among(host, load_profile(name).hosts)), None)
        if profile and profile not in self.faked:
            return f"indoubt refused {host}: add [providers.{profile}] to the config to fake it."
        return f"indoubt refused {host}: {self.advice.format(host=host)}."
