"""The `[probe]` table: how to call a real provider, and what is claimed of it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from indoubt.config.steps import JsonPath, Step
from indoubt.config.table import Duration, Table, Text, WrongKey

LONGEST_WINDOW = 400 * 86400.0
LONGEST_KEY = 1024


class Request(Step):
    @model_validator(mode="after")
    def _plain_http(self) -> Self:
        if self.run:
            raise WrongKey("run", "a probe times requests and hangs up on them, so its steps are `http` steps")
        if self.capture:
            raise WrongKey("capture", "a probe's steps stand alone, and capture nothing")
        return self


class NextPage(Table):
    param: str | None = None
    value: JsonPath | None = None
    count: Literal["pages", "items"] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.value) == bool(self.count) or (self.count and not self.param):
            raise ValueError("give `value` alone for a link, `param` and `value` for a cursor, or `param` and `count`")
        return self


class Listing(Request):
    items: JsonPath
    next: NextPage | None = None
    patience: Duration = 20.0


class Claims(Table):
    deduplicates: bool | None = None
    changed_payload: Literal["rejected", "replayed", "executed"] | None = None
    concurrent_safe: bool | None = None
    window: Duration | None = None
    reordered: Literal["rejected", "replayed", "executed"] | None = None
    hang_up_safe: bool | None = None
    client_errors: Literal["stored", "forgotten"] | None = None
    server_errors: Literal["stored", "forgotten"] | None = None
    scope: Literal["account", "path"] | None = None
    credentials: Literal["shared", "separate"] | None = None
    key_length: Annotated[int, Field(ge=1, le=LONGEST_KEY)] | None = None
    truncates_keys: bool | None = None
    replay_renews: bool | None = None

    @field_validator("window", mode="wrap")
    @classmethod
    def _a_window_or_none(cls, written: Any, read: Any) -> float | None:
        if written == "none":
            return None
        seconds: float = read(written)
        if not 0.2 <= seconds <= LONGEST_WINDOW:
            raise ValueError('give a window from 200ms to 400d, or "none" to leave it unmeasured')
        return seconds


class Probe(Table):
    url: str
    profile: str | None = None
    api_key: str | None = None
    real_account: bool = False
    values: dict[str, Text] = {}
    headers: dict[str, Text] = {}
    other_headers: dict[str, Text] = {}
    create: Request
    other: Request | None = None
    invalid: Request | None = None
    failing: Request | None = None
    effects: Listing | None = None
    rate: Annotated[float, Field(gt=0, le=10_000)] | None = None
    tries: Annotated[int, Field(ge=3, le=200)] = 10
    timeout: Annotated[Duration, Field(gt=0)] = 30.0
    watch: Annotated[Duration, Field(le=86_400)] | None = None
    claims: Claims = Field(default_factory=Claims)

    @property
    def steps(self) -> dict[str, Request]:
        names = ("create", "other", "invalid", "failing", "effects")
        return {name: step for name in names if (step := getattr(self, name))}


class ProbeDocument(Table):
    probe: Probe
