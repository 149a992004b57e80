"""What every table of the config shares: strict keys, and the small value types."""

import re
import shlex
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from indoubt.config.durations import parse_duration
from indoubt.config.placeholders import as_text
from indoubt.errors import nearest

_TOP_LEVEL = ("require", "only", "parallel")


class WrongKey(ValueError):
    """A mistake in one key of the table being read."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def only_keys(table: Any, valid: Iterable[str]) -> Any:
    valid = list(valid)
    for key in table if isinstance(table, dict) else ():
        if key not in valid:
            hint = "move it to the top of the file, above every [table]" if key in _TOP_LEVEL else nearest(key, valid)
            raise WrongKey(key, f"unknown key; {hint}")
    return table


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)

    @classmethod
    def expand(cls, written: Any) -> Any:
        """The table that a short form stands for."""
        return written

    @model_validator(mode="before")
    @classmethod
    def _read(cls, written: Any) -> Any:
        return only_keys(cls.expand(written), (field.alias or name for name, field in cls.model_fields.items()))


def _split_command(command: Any) -> Any:
    if not isinstance(command, str):
        return command
    try:
        return shlex.split(command)
    except ValueError as error:
        raise ValueError(f"cannot split the command into arguments: {str(error).lower()}") from None


def _plain_command(arguments: list[str]) -> list[str]:
    if not arguments:
        raise ValueError("the command is empty")
    shell = [word for word in arguments if word in ("&&", "||", "|", ">", ">>", "2>&1", "&")]
    if shell or re.match(r"[A-Za-z_]\w*=", arguments[0]):
        raise ValueError(
            f"`{(shell or arguments)[0]}` needs a shell, and none is involved; "
            "write sh -c '...', and put variables under [env]"
        )
    return arguments


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _host(host: str) -> str:
    if not re.fullmatch(r"[\w.*-]+", host):
        meant = re.sub(r"^\w+://|[:/].*", "", host.strip())
        raise ValueError(f'write a host name alone, with no scheme, port or path; did you mean "{meant}"?')
    return host


Host = Annotated[str, AfterValidator(_host)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
Command = Annotated[list[str], BeforeValidator(_split_command), AfterValidator(_plain_command)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, int | float) else value)]
type OneOrMore[T] = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
