"""`[packs.budget]`. A setting that is missing, or of the wrong sort, skips its scenario by name."""

from typing import Any

from indoubt import Action, Need, Replied, Subject


def _table(subject: Subject) -> dict[str, Any]:
    return subject.pack("budget")


def number(name: str) -> Need:
    return Need(
        f"`packs.budget.{name}` (a positive whole number)",
        lambda subject: type(value := _table(subject).get(name)) is int and value > 0,
    )


def step(name: str, *captures: str) -> Need:
    def is_met(subject: Subject) -> bool:
        written = _table(subject).get(name)
        return isinstance(written, dict) and all(one in written.get("capture", ()) for one in captures)

    what = " that captures " + " and ".join(f"`{one}`" for one in captures) if captures else ""
    return Need(f"`packs.budget.{name}` (a step{what})", is_met)


def _goes_through_indoubt(subject: Subject) -> bool:
    store, document = _table(subject).get("counter_store"), subject.config.document
    return any(f"{{{store}.{part}}}" in str(value) for value in document.env.values() for part in ("url", "port"))


# A service that knows the store's own address would never notice a cut.
COUNTER_STORE = Need("`packs.budget.counter_store` (a store whose URL or port is in `[env]`)", _goes_through_indoubt)
READ_COUNTER = step("read_counter", "counter")
RESERVED = Need("`balance` to capture `reserved`", lambda subject: "reserved" in subject.settlement.balance.capture)


def setting(action: Action, name: str) -> Any:
    return _table(action.subject)[name]


async def perform(action: Action, name: str, label: str = "", *, required: bool = True) -> Replied:
    return await action.perform(name, label, step=setting(action, name), required=required)
