"""The served provider and what stands in front of it. A reset makes all of it new, and keeps the sockets."""

import gc
import sys
from collections.abc import Callable, Mapping

from aiohttp import ClientError, ClientSession, ClientTimeout

from indoubt.gate.callbacks import Courier
from indoubt.gate.switchboard import EVERY_CALL, Switchboard
from indoubt.gate.ties import Ties
from indoubt.history.log import History
from indoubt.serving.control import PREFIX, Control
from indoubt.serving.faults import NamedFault
from indoubt.serving.plan import Plan
from indoubt_providers import Notice, Provider, Reply, Request


def spare_the_collector(phase: str, info: Mapping[str, int]) -> None:
    """For `gc.callbacks`. What a provider stores stays until a reset, and each full collection would walk it again."""
    if phase == "stop" and info["generation"] == 2:
        gc.freeze()


class _Resettable(Provider):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.reset()

    def reset(self) -> None:
        config, name = self._plan.config, self._plan.name
        window, lag = config.window(name), config.providers[name].lag
        super().__init__(config.profile(name), window=window, lag=lag, webhooks=bool(self._plan.webhook))


class Station(Switchboard):
    def __init__(self, plan: Plan, client: ClientSession) -> None:
        self.provider = _Resettable(plan)
        self.control = Control(self.provider, self._reset)
        self._plan, self._client = plan, client
        self._open()

    async def exchange(self, provider: str, request: Request, connected: Callable[[], bool]) -> Reply | None:
        if request.target.startswith(PREFIX):
            return self.control.answer(request)
        if self._fault or self._plan.webhook:
            return await super().exchange(provider, request, connected)
        return self.provider.handle(request).reply  # the switchboard would decode it twice, and keep a history

    def close(self) -> None:
        self._courier.close()
        if self._fault:
            self._fault.lift()

    def _open(self) -> None:
        plan = self._plan
        super().__init__(History(), {plan.name: self.provider}, Ties())
        self.sole = EVERY_CALL
        self._courier = Courier(self, self._send)
        self._fault = NamedFault(plan.fault, plan.times) if plan.fault else None
        if self._fault:
            self.faults[EVERY_CALL] = self._fault

    def _reset(self) -> None:
        self.close()
        self.provider.reset()
        gc.unfreeze()  # whatever was frozen while in use may be garbage by now
        self._open()

    async def _send(self, _: str, notice: Notice) -> int | None:
        url = self._plan.webhook or ""
        callback = self.provider.sign(notice, url)
        try:
            async with self._client.post(
                url, data=callback.body, headers=callback.headers, allow_redirects=False, timeout=ClientTimeout(10)
            ) as response:
                if response.status >= 300:
                    print(f"indoubt: the webhook answered {notice.type} with {response.status}", file=sys.stderr)
                return response.status
        except (ClientError, TimeoutError) as error:
            print(f"indoubt: the webhook did not take {notice.type}: {str(error) or 'timed out'}", file=sys.stderr)
            return None
