"""`--chat FILE`: what the fake model says, and what it says instead when the command is run again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from indoubt.config.load import read_toml
from indoubt.errors import ConfigError, nearest
from indoubt.gate.switchboard import Switchboard
from indoubt_providers import Provider
from indoubt_providers.profiles.openai import PROFILE, OpenAiDialect
from indoubt_providers.profiles.openai.script import Turn, read_script

_KEYS = ("chat", "rerun")


@dataclass(frozen=True)
class Chat:
    first: tuple[Turn, ...] = ()
    rerun: tuple[Turn, ...] = ()

    @classmethod
    def read(cls, file: Path) -> Self:
        if not file.is_file():
            raise ConfigError(f"--chat {file}: no such file")
        scripts = {}
        for key, turns in read_toml(file).items():
            if key not in _KEYS:
                raise ConfigError(f"{file}: {key}: unknown key; {nearest(key, _KEYS)}")
            try:
                scripts[key] = read_script(turns)
            except ValueError as error:
                raise ConfigError(f"{file}: {key}: {error}") from None
        if not scripts.get("chat"):
            raise ConfigError(f'{file}: `chat` is required: a list of turns, such as chat = [{{ say = "Hello." }}]')
        return cls(scripts["chat"], scripts.get("rerun", scripts["chat"]))

    def play_on(self, board: Switchboard) -> Callable[[], None]:
        """Gives the switch to the rerun's script. The model keeps its stored conversations across it."""
        turns = list(self.first)
        model = Provider(replace(PROFILE, dialect=partial(OpenAiDialect, turns)))
        board.providers = {**board.providers, PROFILE.name: model}

        def switch() -> None:
            turns[:] = self.rerun

        return switch
