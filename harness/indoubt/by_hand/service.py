"""A service that a hand-written test can kill and start again on the same data."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from indoubt.by_hand.loop import BackgroundLoop
from indoubt.errors import Inconclusive
from indoubt.history.secrets import Secrets
from indoubt.service.control import ServiceControl
from indoubt.service.processes import Workspace
from indoubt.service.settings import Settings
from indoubt.steps.caller import Caller


class Service:
    def __init__(self, loop: BackgroundLoop, settings: Settings, workspace: Workspace) -> None:
        self.url = settings.url
        self.port: int = settings.values["port"]
        self.data_dir = Path(settings.values["data_dir"])
        self._loop = loop
        self._secrets = Secrets()
        settings.name_secrets(self._secrets)
        self.control: ServiceControl = ServiceControl(settings, workspace, lambda step: self._caller.succeeds(step))
        self._caller: Caller = Caller(settings, self.control, self._secrets)

    @property
    def log(self) -> str:
        """The end of it."""
        return self._secrets.mask(self.control.log())

    def set_up(self) -> None:
        self._do(self.control.set_up())

    def start(self) -> None:
        if not self._loop.call(lambda: self.control.tree.is_empty):
            raise RuntimeError("The service is running already: `kill` it first, or `restart` it.")
        self._do(self.control.launch())
        self._do(self.control.wait_until_ready())

    def kill(self) -> None:
        """SIGKILL to the whole process tree."""
        self._do(self.control.kill())

    def restart(self) -> None:
        self.stop()
        self.start()

    def stop(self) -> None:
        self._do(self.control.stop())
        self._do(self._caller.close())

    def _do(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            self._loop.wait(work)
        except Inconclusive as error:
            raise RuntimeError(self._secrets.mask(f"{error.reason}\n{error.detail}".strip())) from None
