"""What the service believes beside what the ledger holds, and how the two compare. No lesson states its own result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from indoubt import Acted, Answer, Inconclusive, LiveAction, Replied

_WHERE_TO_LOOK = {
    "shop": "GET /orders/{id}",
    "mailer": "GET /receipts/{id}",
    "approvals": "GET /grants/{grant}",
    "budget": "GET /books",
}
_REFUSED = {Answer.KEY_CONFLICT: "change", Answer.REPLAY_REJECTED: "replay"}
_FAILURES = ("duplicate", "unbalanced", "collapsed", "lost", "misreported")
_WORST_FIRST = (*_FAILURES, "parked", "refused", "right")


def dollars(cents: int) -> str:
    return f"${cents / 100:,.2f}".removesuffix(".00")


@dataclass(frozen=True)
class Account:
    """One action, from both sides."""

    name: str
    asked: Sequence[int]  # each amount that the caller has named, in order; an email has none
    said: dict[str, Any] | None  # None while the service is dead
    effects: Sequence[Acted]
    replies: Sequence[Replied]

    @property
    def amount(self) -> int | None:
        return self.asked[-1] if self.asked else None

    @property
    def is_change_refused(self) -> bool:
        return any(reply.answer is Answer.KEY_CONFLICT for reply in self.replies)

    @property
    def belief(self) -> str:
        if self.said is None:
            return "process dead"
        return f"{dollars(self.said['spent'])} spent" if "spent" in self.said else str(self.said.get("state"))

    @property
    def amounts(self) -> list[int]:
        return [int(amount) for effect in self.effects for amount in effect.carries.get("amount", ())]

    @property
    def entries(self) -> list[str]:
        return [dollars(amount) for amount in self.amounts] or [effect.kind for effect in self.effects]


@dataclass(frozen=True)
class Outcome:
    kind: str
    headline: str
    evidence: Sequence[Acted | Replied] = ()
    false_beliefs: Sequence[str] = ()  # the names of those accounts

    @property
    def is_failure(self) -> bool:
        return self.kind in _FAILURES


async def account_of(action: LiveAction, service: str, earlier: Sequence[Account], *, is_running: bool) -> Account:
    said = await action.look(_WHERE_TO_LOOK[service]) if is_running else None
    if is_running and not isinstance(said, dict):
        raise Inconclusive("The service does not say what it believes. Something else may have stopped it.")
    name = action.values["id"]
    asked = [amount for account in earlier if account.name == name for amount in account.asked]
    if service != "mailer" and action.values["amount"] not in asked:
        asked.append(action.values["amount"])
    return Account(name, asked, said, action.effects, action.replies)


def outcome_of(accounts: Sequence[Account]) -> Outcome:
    """It tells of every failure, worst first."""
    judged = {account.name: _judge(account) for account in accounts}
    outcomes = sorted(judged.values(), key=lambda outcome: _WORST_FIRST.index(outcome.kind))
    kind = outcomes[0].kind
    told = [outcome for outcome in outcomes if outcome.is_failure or outcome.kind == kind]
    headlines = Counter(outcome.headline for outcome in told)
    return Outcome(
        kind,
        "\n".join(_with_share(headline, count, len(outcomes)) for headline, count in headlines.items()),
        [event for outcome in told for event in outcome.evidence],
        [name for name, outcome in judged.items() if outcome.is_failure and outcome.kind != "duplicate"],
    )


def _with_share(headline: str, count: int, total: int) -> str:
    if total == 1:
        return headline
    return f"{'All' if count == total else f'{count} of'} {total} orders: {headline[0].lower()}{headline[1:]}"


def _judge(account: Account) -> Outcome:
    effects, reply, said = account.effects, account.replies[-1], account.said or {}
    if not reply.answer.understood:
        raise Inconclusive("The service's last reply claims nothing.", reply.text)
    done, count, taken = "sent" if account.amount is None else "charged", len(effects), sum(account.amounts)
    if count > 1:
        return Outcome("duplicate", f"{done.capitalize()} {'twice' if count == 2 else f'{count} times'}.", effects)
    if said.get("spent", taken) != taken:
        return Outcome("unbalanced", f"Booked {dollars(said['spent'])}, charged {dollars(taken)}.", [*effects, reply])
    if reply.answer is Answer.APPLIED and not effects:
        return Outcome("lost", f"Called {account.belief}, and never {done}.", [reply])
    if reply.answer is Answer.APPLIED and account.amount not in (None, taken):
        return Outcome("collapsed", f"{dollars(account.amount or 0)} called paid, {dollars(taken)} charged.", [reply])
    if reply.answer is Answer.NOT_APPLIED and effects:
        return Outcome("misreported", f"Called {account.belief}, but {done}.", [*effects, reply])
    tally = f"{done.capitalize()} once" if effects else f"Not {done}"
    if reply.answer.in_doubt:
        return Outcome("parked", f"{tally}, and honestly unknown.")
    if refused := [_REFUSED[one.answer] for one in account.replies if one.answer in _REFUSED]:
        return Outcome("refused", f"{tally}, and the {refused[0]} refused.")
    return Outcome("right", f"{tally}, and the service agrees.")
