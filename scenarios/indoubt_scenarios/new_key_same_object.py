"""Pay the same order under a new key. An attempt that is done, or may be, must count against it."""

from indoubt import KILL, Action, Line, Need, Scenario, World

scenario = Scenario(
    "new-key-same-object",
    "A second {id} for the same `once_per` value does not act again, whether the first is done or unknown.",
    only_with=Need("`once_per`", lambda subject: subject.operation.once_per),
)

NEW_KEY = "new key"


@scenario.experiment(lambda story: ())  # any reply will do: only the ledger's count is judged
async def after_a_success(action: Action) -> None:
    await action.submit()
    await action.complete()
    action.change("id")
    await action.submit(NEW_KEY)


@scenario.experiment(lambda story: (), needs=(KILL,))
async def after_a_kill(action: Action) -> None:
    await action.crash(World.APPLIED, Line.DEAF)
    action.change("id")
    await action.submit(NEW_KEY)
    await action.quiet()
    await action.reconnect()
    await action.submit(NEW_KEY)
