"""`[stores.NAME]`: a database or broker of the service's own."""

from collections.abc import Mapping
from typing import Annotated, Self
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import Field, model_validator

from indoubt.config.placeholders import fill
from indoubt.config.table import Table, Text, WrongKey

STORE_VALUES = ("url", "host", "port")
_USUAL_PORTS = {"postgres": 5432, "postgresql": 5432, "redis": 6379, "rediss": 6379, "mysql": 3306, "amqp": 5672}


def scheme_of(url: str) -> str:
    """Without the driver that SQLAlchemy adds, as in postgresql+psycopg."""
    return url.partition("://")[0].partition("+")[0].lower()


def is_postgres(url: str) -> bool:
    return scheme_of(url) in ("postgres", "postgresql")


def address_of(url: str) -> tuple[str, int]:
    """Raises ValueError, which never quotes the URL: that may hold a password."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port or _USUAL_PORTS.get(scheme_of(url))
    except ValueError:
        raise ValueError("not a URL with one host and port; percent-encode a password's punctuation") from None
    if not host:
        raise ValueError('write a URL with a host, such as "postgresql://app@127.0.0.1:5432/app" or "tcp://HOST:PORT"')
    if not port:
        raise ValueError("give the port: this kind of store has no usual one")
    return host, port


def netloc(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def moved(url: str, host: str, port: int) -> str:
    """The same URL at another address."""
    old = urlsplit(url).netloc
    user, at, _ = old.rpartition("@")
    return url.replace(f"//{old}", f"//{user}{at}{netloc(host, port)}", 1)


class Store(Table):
    url: str | None = None
    image: str | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None  # inside the container
    env: dict[str, Text] = {}

    @model_validator(mode="after")
    def _says_where_it_is(self) -> Self:
        if not self.url and not self.image:
            raise ValueError("give the `url` of a running store, or an `image` to start")
        for key in sorted({"port", "env"} & self.model_fields_set) if not self.image else ():
            raise WrongKey(key, "this entry goes with `image`; a running store needs only its `url`")
        if not self.url and not self.port:
            raise WrongKey("port", "say which port the image listens on, or give a `url`")
        return self

    def values(self, environ: Mapping[str, str], worker: int) -> dict[str, object]:
        """What its entries may use. An image's {host} and {port} stand in until it has started."""
        port = self.port or _USUAL_PORTS.get(scheme_of(self.url or ""), 0)
        inside = {"host": "127.0.0.1", "port": port} if self.image else {}
        return {"worker": worker, **inside, **{f"env.{name}": value for name, value in environ.items()}}

    def secrets(self, environ: Mapping[str, str], worker: int) -> list[str]:
        parts = urlsplit(self.filled_url(environ, worker))
        found = [parts.password or "", unquote(parts.password or ""), *parse_qs(parts.query).get("password", [])]
        return found + [fill(text, self.values(environ, worker)) for key, text in self.env.items() if "PASS" in key]

    def filled_url(self, environ: Mapping[str, str], worker: int) -> str:
        url = fill(self.url or "tcp://{host}:{port}", self.values(environ, worker))
        return moved(url, "127.0.0.1", self.port) if self.port and "://" in url else url
