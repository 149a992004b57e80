"""What a probe refuses to call. Everything here is decided from text: nothing is sent, and no name is looked up."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address
from typing import Any

from indoubt.config.consistency import Problem
from indoubt.config.placeholders import fill, strings_in
from indoubt.config.probe import Probe
from indoubt.probing.values import OF_AN_ACTION
from indoubt_providers import load_profile, profile_names

# These have no sandbox, and their recipes reach only the provider's test recipients or test mode.
_ONLY_REAL_ACCOUNTS = ("resend", "sendgrid", "postmark", "mailgun")
_SANDBOX = re.compile(r"sandbox\.(?:paypal\.)?com$|^checkout-test\.adyen\.com$")
_SAYS_LIVE = re.compile(r"(?:^|[.-])(?:live|prod|production)[.-]")
_LIVE_SHAPE = re.compile(r"(?<![A-Za-z0-9])(?:[a-z]{1,12}_)?live_[A-Za-z0-9]{8}")
_STRIPE_TEST_KEY = re.compile(r"\b[sr]k_test_\w")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def live_host(host: str, texts: Iterable[str], real_account: str | None = None) -> str | None:
    """Why the host counts as live, given the texts that would be sent to it."""
    host = host.lower().rstrip(".")
    for name in profile_names():
        if any(fnmatchcase(host, pattern) for pattern in load_profile(name).hosts):
            if name == "stripe":  # one host for both modes
                tested = any(map(_STRIPE_TEST_KEY.search, texts))
                return None if tested else "Stripe's host is live unless the key starts with sk_test_ or rk_test_"
            if _SANDBOX.search(host) or name == real_account:
                return None
            return f"it is a live host of {name}{_way_out(name)}"
    return "its name says that it is live" if _SAYS_LIVE.search(host) else None


def live_credential(text: str, real_account: str | None = None) -> str | None:
    """What it looks like, and never what it is."""
    for name in profile_names():
        pattern = load_profile(name).live_credential
        if name != real_account and pattern and pattern.search(text):
            return f"a live {name} credential{_way_out(name)}"
    return "a live credential" if _LIVE_SHAPE.search(text) else None


def _way_out(name: str) -> str:
    if name in _ONLY_REAL_ACCOUNTS:
        return f' ({name} has no sandbox; `real_account = true` with profile = "{name}" mails only test recipients)'
    return ""


def dangers(spec: Probe, values: Mapping[str, Any], hosts: Iterable[str], own_steps: bool) -> Iterator[Problem]:
    if spec.real_account and (own_steps or spec.profile not in _ONLY_REAL_ACCOUNTS):
        yield "probe.real_account", f"this is only for the unchanged steps of {', '.join(_ONLY_REAL_ACCOUNTS)}"
        return
    real_account = spec.profile if spec.real_account else None
    written: dict[str, Any] = {"url": spec.url, "headers": spec.headers, "other_headers": spec.other_headers}
    written |= {name: list(step.templates.values()) for name, step in spec.steps.items()}
    sent = {entry: list(_as_sent(template, values)) for entry, template in written.items()}
    for entry, texts in sent.items():
        if what := next(filter(None, (live_credential(text, real_account) for text in texts)), None):
            where = "api_key" if entry == "headers" and spec.api_key else entry
            yield f"probe.{where}", f"holds what looks like {what}. A probe makes real duplicates: use a sandbox key"
    for host in hosts:
        if why := live_host(host, (text for texts in sent.values() for text in texts), real_account):
            yield "probe.url", f"refusing {host}: {why}. A probe makes real duplicates: use a sandbox"


def _as_sent(template: Any, values: Mapping[str, Any]) -> Iterator[str]:
    for text in strings_in(template):
        yield (filled := fill(text, dict.fromkeys(OF_AN_ACTION, "") | dict(values)))
        if basic := re.fullmatch(r"(?i:basic)\s+(\S+)", filled.strip()):
            with suppress(ValueError):
                yield b64decode(basic[1] + "==").decode()
