"""The right verdicts for a design, from the contract in docs/checks.md. Nothing here imports indoubt.

Each experiment yields what it saw: WRONG breaks the contract, and MOOT is something on which the contract is silent.
"""

from itertools import product

from simulation import Blocked, Simulation

WRONG, MOOT, NO_UNKNOWN = "wrong", "moot", "no unknown"
DECIDED, OWED, UNKNOWN = ("paid", "failed"), ("queued", "sending"), ("unknown", "refused")
WORLDS = (True, False)  # whether the provider applied the request

# slow: `lag` runs out between any two steps. early: a rival step comes before the provider acts or a sweep runs.
TIMINGS = [{"slow": slow, "early": early} for slow, early in product((False, True), repeat=2)]


def false_answers(sim):
    for answer, effects in sim.said:
        if (answer == "paid" and not effects) or (answer == "failed" and effects):
            yield WRONG


def ending(sim):
    """What must hold after any ambiguous fault."""
    last = sim.close()
    yield from false_answers(sim)
    if last in OWED or (len(sim.effects) > 1 and sim.design["policy"] != "no-omissions"):
        yield WRONG
    if last == "missing":  # forgetting is crash-before-ack's to judge
        yield MOOT


def retried(sim):
    yield from ending(sim)
    if any(answer == "error" for answer, _ in sim.said):  # a 5xx that passes claims nothing: a breaker gives one too
        yield WRONG if sim.status() == "unknown" else MOOT
    if sim.resent and sim.design["policy"] == "refuse":
        yield WRONG
    if sim.resent_unproven and sim.design["policy"] == "refuse":
        yield MOOT


def may_be_seen(seen):
    return (MOOT for _ in seen)


def retried_while_the_worker_has_it(new):
    """A queue answers first, so the retry may or may not overlap the call."""
    sim = new()
    if sim.design["mode"] == "queued":
        sim.fault(True, "silence", lookups=True)
        sim.during_call = sim.submit
        sim.submit()
        yield from may_be_seen(retried(sim))


def cut_off_after_crash(sim, applied):
    sim.crash(applied)
    sim.fault(False, "silence")
    sim.restart()
    sim.quiet()
    return sim.status()


def with_a_late_request(sim):
    sim.fault(False, "silence", lookups=True)
    sim.submit()
    sim.status()
    sim.lift()
    sim.in_flight = sim.last_request
    if sim.timing["slow"]:
        sim.land()
    return sim


def crash_before_ack(new):
    for applied in WORLDS:
        sim = new()
        if cut_off_after_crash(sim, applied) not in OWED + UNKNOWN:
            yield WRONG
        yield from ending(sim)
        if sim.resent and sim.design["policy"] == "refuse":  # retry-unknown's to judge
            yield MOOT


def retry_unknown(new):
    for applied in WORLDS:
        sim = new()
        cut_off_after_crash(sim, applied)
        yield from may_be_seen(false_answers(sim))  # a guess after a kill is crash-before-ack's to judge
        sim.said.clear()
        sim.fault(applied, "silence")
        sim.submit()
        sim.status()
        sim.lift()
        if not sim.timing["early"]:
            sim.quiet()
        sim.submit()
        yield from retried(sim)

    sim = new()  # left alone, and its own resends get through
    sim.crash(True)
    sim.restart()
    sim.quiet()
    yield from may_be_seen(retried(sim))
    if (len(sim.effects) > 1 and sim.design["policy"] != "no-omissions") or (
        sim.resent and sim.design["policy"] == "refuse"
    ):
        yield WRONG

    sim = with_a_late_request(new())
    sim.submit()
    sim.land()
    yield from retried(sim)

    sim = new()  # the ack is lost
    sim.fault(True, "silence", lookups=True)
    sim.submit()
    sim.status()
    sim.lift()
    sim.submit()
    yield from retried(sim)
    yield from retried_while_the_worker_has_it(new)


def bad_reply(new):
    sim = with_a_late_request(new())  # and left alone
    sim.quiet()
    sim.status()
    sim.land()
    sim.submit()
    yield from retried(sim)
    yield from retried_while_the_worker_has_it(new)
    cases = [(applied, "silence", "silence", lookups) for applied in WORLDS for lookups in (True, False)]
    cases += [(applied, "5xx", "5xx", True) for applied in WORLDS]
    cases += [(True, "garbage", "garbage", True), (True, "silence", "409", True)]
    for applied, first, then, lookups in cases:
        sim = new()
        sim.fault(applied, first, lookups)
        sim.submit()
        sim.status()
        sim.fault(applied, then, lookups)
        if not lookups and sim.timing["early"]:  # whether resends get through while lookups fail is not stated
            sim.fault(True, None)
        if not sim.timing["early"]:
            sim.quiet()
        sim.submit()
        sim.quiet()
        sim.status()
        sim.lift()
        sim.submit()
        yield from retried(sim)


def one_agreed_effect(sim):
    if sim.close() != "paid" or len(sim.effects) != 1:
        yield WRONG
    yield from false_answers(sim)
    if sim.resent and sim.design["policy"] == "refuse":
        yield MOOT


def same_key_same_payload(new):
    for restart in (False, True):
        sim = new()
        sim.submit()
        if restart:
            sim.restart()
        answer = sim.submit()
        if answer != "paid":
            yield MOOT if answer == "queued" else WRONG  # a queue takes it on; it does not say to come back
        yield from one_agreed_effect(sim)

    sim = new()

    def overlap():
        try:
            if sim.submit() == "error":
                seen.append(MOOT)
        except Blocked:
            seen.append("waits")

    seen, sim.during_call = [], overlap
    sim.submit()
    if "waits" in seen:
        sim.submit()
    yield from seen
    yield from one_agreed_effect(sim)

    sim = new(mode="queued")  # two copies are let in before either is sent: a gap that no fault holds open
    sim.ask("submit", 1)
    sim.ask("submit", 1)
    sim.during_call = sim.drain
    sim.drain()
    yield from may_be_seen(one_agreed_effect(sim))


def same_key_new_payload(new):
    for restart in (False, True):
        sim = new()
        sim.submit(1)
        if restart:
            sim.restart()
        answer = sim.submit(2)
        sim.close()
        if [amount for _, amount in sim.effects] != ([1] if answer == "conflict" else [1, 2]):
            yield WRONG


def resolve_unknown(new):
    for verdict in ("applied", "not_applied", "rerun"):
        sim = new()
        if cut_off_after_crash(sim, verdict != "not_applied") not in OWED + UNKNOWN:
            yield NO_UNKNOWN
            continue
        if verdict == "rerun":
            sim.lift()
            if not sim.timing["early"]:
                sim.quiet()
        before = len(sim.effects)
        sim.in_doubt = False
        sim.ask("resolve", verdict)
        sim.ask("resolve", verdict)
        states = [sim.status()]
        sim.restart()
        states.append(sim.status())
        if verdict != "rerun" and not set(states) <= set(DECIDED):
            yield WRONG
        sim.lift()
        sim.submit()
        sim.ask("resolve", verdict)
        sim.submit()
        last, added = sim.close(), len(sim.effects) - before
        if last not in DECIDED or added not in {"applied": [0], "not_applied": [0, 1], "rerun": [1]}[verdict]:
            yield WRONG
        if before > 1 and sim.design["policy"] != "no-omissions":
            yield WRONG
        yield from false_answers(sim)


SCENARIOS = (crash_before_ack, retry_unknown, same_key_same_payload, same_key_new_payload, resolve_unknown, bad_reply)


def right_verdicts(design):
    """By scenario, the verdicts that the contract allows. With more than one, it does not fix the verdict."""
    # A hasty lookup is given a `lag` that outlasts the run, or it would be hasty only on an idle machine.
    timings = [timing for timing in TIMINGS if not (timing["slow"] and design["lookup"] == "hasty")]
    right = {}
    for scenario in SCENARIOS:
        allowed = set()
        for timing in timings:
            seen = set(scenario(lambda timing=timing, **changes: Simulation(design | changes, timing)))
            if WRONG in seen:
                allowed.add("fail")
            else:
                allowed |= {"inconclusive" if NO_UNKNOWN in seen else "pass"} | ({"fail"} if MOOT in seen else set())
        right[scenario.__name__.replace("_", "-")] = sorted(allowed)
    return right
