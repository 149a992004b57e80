"""From a file to a Config, or to a message that names the file, the key and the cause."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from indoubt.config.config import Config
from indoubt.config.consistency import Problem, problems
from indoubt.config.credentials import live_credentials
from indoubt.config.model import Document
from indoubt.config.providers import Provider, profile_of
from indoubt.config.steps import Step
from indoubt.config.table import Table, WrongKey
from indoubt.errors import ConfigError, Inconclusive, nearest

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
PROFILE_FORMAT = 1

_EXPECTED = {
    "string_type": "a string in quotes",
    "int_type": "a whole number without quotes",
    "float_type": "a number without quotes",
    "bool_type": "true or false",
    "dict_type": "a table",
    "model_type": "a table",
    "list_type": "a string or a list",
    "invalid-json-value": "a JSON value (put dates in quotes)",
}


def load_config(path: str | os.PathLike[str] = "indoubt.toml", environ: Mapping[str, str] | None = None) -> Config:
    """`environ` is what the service inherits and `{env.NAME}` reads; by default, this process's."""
    file = Path(path)
    if file.is_dir():
        file /= "indoubt.toml"
    config = check_config(read_toml(file), file, file.absolute().parent, os.environ if environ is None else environ)
    if not config.subjects:
        raise refusal(
            file, [("operations", "nothing to check; add a table such as [operations.charge] with a `submit`")]
        )
    return config


def check_config(written: dict[str, Any], file: Path, folder: Path, environ: Mapping[str, str]) -> Config:
    document = validated(Document, written, file)
    providers = {name: _with_profile_file(name, table, file, folder) for name, table in document.providers.items()}
    document = document.model_copy(update={"providers": providers})
    config = Config(file, folder, document, dict(environ))
    if found := list(problems(config)) or list(live_credentials(config)):
        raise refusal(file, found)
    return config


def validated[T: Table](model: type[T], written: dict[str, Any], file: Path) -> T:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        raise refusal(file, (_explain(detail, written) for detail in error.errors())) from None


def _with_profile_file(name: str, table: Provider, config: Path, folder: Path) -> Provider:
    """A profile file stands alone, so that a mistake in it is reported against it."""
    if not table.file:
        return table
    file = folder / table.file
    if not file.is_file():
        beside = (str(Path(table.file).with_name(other.name)) for other in file.parent.glob("*.toml"))
        cause = f"there is no file `{table.file}`; {nearest(table.file, beside)}"
        raise refusal(config, [(f"providers.{name}.profile", cause)])
    written = read_toml(file)
    if (version := written.pop("format", PROFILE_FORMAT)) != PROFILE_FORMAT:
        raise refusal(file, [("format", f"this version of indoubt reads format {PROFILE_FORMAT}, not {version!r}")])
    base = validated(Provider, written, file)
    try:
        if base.file:
            raise WrongKey("profile", "a profile file builds on a profile with a name, not on another file")
        profile_of(name, base)
    except WrongKey as error:
        raise refusal(file, [(error.key or "routes", str(error))]) from None
    return table.over(base)


def read_step(written: Mapping[str, Any], key: str) -> Step:
    """For a scenario pack's own steps. A mistake leaves its experiment inconclusive."""
    try:
        return Step.model_validate(dict(written))
    except ValidationError as error:
        entry, cause = _explain(error.errors()[0], written)
        raise Inconclusive(f"`{f'{key}.{entry}'.rstrip('.')}`: {cause}") from None


def read_toml(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{file}: larger than the limit of {MAX_BYTES:,} bytes")
        text = file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(f"{file}: no such file; `indoubt init` writes one") from None
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ConfigError(f"{file}: line {line}: not UTF-8; save the file as UTF-8") from None
    try:
        written = tomllib.loads(text)
        if _depth(written) <= MAX_DEPTH:
            return written
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{file}: {_explain_syntax(str(error), text)}") from None
    except RecursionError:
        pass
    raise ConfigError(f"{file}: nested deeper than the limit of {MAX_DEPTH} levels")


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _explain_syntax(error: str, text: str) -> str:
    cause, _, place = error.rpartition(" (at ")
    lines = text.rstrip().split("\n")
    number = min(int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines), len(lines))
    line = lines[number - 1]
    hint = ""
    if re.search("[\u201c\u201d\u2018\u2019\u00a0]", line):
        hint = "; the line has curly quotes or a non-breaking space"
    elif "\\" in line and ("\\" in cause or "escape" in cause or "hex" in cause):
        hint = "; put text with backslashes in 'single quotes'"
    elif line.count("{") > line.count("}"):
        hint = "; a table in braces must close on the same line"
    elif cause == "Invalid value":
        hint = "; text and durations go in quotes"
    return f"line {number}: not valid TOML: {cause} (at {place}{hint}"


def _explain(error: ErrorDetails, written: Any) -> Problem:
    # Short forms are expanded before they are checked, so keep only the part of the path that the user wrote.
    key = ""
    siblings: list[str] = []
    for part in error["loc"]:
        if isinstance(written, dict) and part in written:
            siblings = [name for name in written if name != part]
            key, written = f"{key}.{part}", written[part]
        elif isinstance(written, list) and isinstance(part, int) and part < len(written):
            key, written = f"{key}[{part}]", written[part]
    raised = error.get("ctx", {}).get("error")
    if isinstance(raised, WrongKey):
        key += f".{raised.key}"
    if raised:
        cause = str(raised)
    elif error["type"] == "missing":
        cause = f"`{error['loc'][-1]}` is required"
        # [operations.chrage.answers] makes a second operation that has nothing else.
        if meant := get_close_matches(key.rpartition(".")[2], siblings, n=1):
            cause += f"; did you mean `{meant[0]}`?"
    else:
        cause = f"expected {_EXPECTED[error['type']]}" if error["type"] in _EXPECTED else error["msg"].lower()
    return key.removeprefix("."), cause


def refusal(file: Path, found: Iterable[Problem]) -> ConfigError:
    return ConfigError("\n".join(f"{file}: {key}: {cause}" for key, cause in dict.fromkeys(found)))
