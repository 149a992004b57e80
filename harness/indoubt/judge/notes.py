"""What the reader of a run should know beside its verdicts."""

from collections.abc import Iterator, Sequence

from indoubt.config.config import Config
from indoubt.history.events import Barred, Called, CalledBack, Controlled, Routed
from indoubt.history.log import History, only
from indoubt.judge.results import Result
from indoubt.vocabulary import Policy, Verdict

_BREACHES = {
    Policy.NO_DUPLICATES: {"duplicate"},
    Policy.REFUSE: {"duplicate", "resent"},
    Policy.NO_OMISSIONS: {"lost"},
}
_TESTS_OF_POLICY = ("retry-unknown", "explore")


def notes_on(history: History, config: Config, results: Sequence[Result]) -> Iterator[str]:
    calls = (history.events[routed.call] for routed in only(Routed, history.events) if routed.unfaked)
    for provider, route in sorted({(call.provider, call.route) for call in only(Called, calls)})[:10]:
        yield f"The service called {route} at {provider}, which is not faked, and got an error that says so."
    yield from (barred.reason for barred in only(Barred, history.events))
    callbacks = list(only(CalledBack, history.events))
    for provider in sorted({one.provider for one in callbacks} - {one.provider for one in callbacks if one.was_taken}):
        yield f"The service took no webhook from {provider}, so its handler was not tested. Check its path and secret."
    for name, operation in config.operations.items():
        if control := history.controls.get(name):
            stated = all(operation.stated_policy(effect.provider) for effect in control.effects)
            yield _policy(control, stated, [result for result in results if result.subject == name])
            if not operation.answers:
                yield f"`operations.{name}` has no `answers`, so only the ledger's counts were judged."
            if not control.tied:
                yield f"The provider calls of `{name}` name no action, so its experiments ran one at a time."


def _policy(control: Controlled, stated: bool, results: Sequence[Result]) -> str:
    policies = {effect.provider: effect.policy for effect in control.effects}
    findings = (finding for result in results if result.scenario != "saved-reply" for finding in result.findings)
    kinds = {finding.kind for finding in findings}  # a saved reply is a promise of its own
    tried = any(one.scenario in _TESTS_OF_POLICY and one.verdict is Verdict.PASS for one in results)
    broken = any(kinds & _BREACHES[policy] for policy in policies.values())
    named = ", ".join(f'"{policy}"' + f" at {provider}" * (len(policies) > 1) for provider, policy in policies.items())
    chosen = any(result.scenario in _TESTS_OF_POLICY for result in results)
    state = "was broken" if broken else "held" if tried else "was not shown to hold" if chosen else "was not tested"
    return f"The policy of `{control.operation}`, {named}, {state}." + " It is unstated: put it in writing." * (
        not stated
    )
