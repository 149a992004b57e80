"""The stop for credentials that could move real money."""

from collections.abc import Iterator

from indoubt.config.config import Config
from indoubt.config.consistency import Problem
from indoubt.config.placeholders import strings_in


def live_credentials(config: Config) -> Iterator[Problem]:
    for where, provider in live_places(config):
        yield (
            where,
            f"holds what looks like a live {config.profile(provider).name} credential, and a service that "
            f'has one can act for real. Unset it, or set it to "{{{provider}.api_key}}" under [env]',
        )


def live_places(config: Config) -> Iterator[tuple[str, str]]:
    """Names where one is and whose, never what it is."""
    passed_on = {
        f"environment variable {name}": value
        for name, value in config.environ.items()
        if name not in config.document.env or f"env.{name}" in config.placeholders
    }
    written = config.service_templates | {
        "service.headers": config.service.headers,
        "a step": [step.templates for step in config.steps],
    }
    for provider in config.providers:
        pattern = config.profile(provider).live_credential
        for where, value in (passed_on | written).items():
            if pattern and any(pattern.search(text) for text in strings_in(value)):
                yield where, provider
