"""How far a key reaches: past an error, to another endpoint, and to another credential."""

from typing import Any

from indoubt.config.probe import Request
from indoubt.probing.repeats import executed_again, may_have_expired
from indoubt.probing.results import Measured, Measurement, Reading
from indoubt.probing.sender import Exchange
from indoubt.probing.session import Session

_UNUSABLE = {"amount": 0, "price": "0.00", "email": "not-an-address"}


def _unknown(name: str, why: str, *evidence: str) -> Reading:
    return lambda: {name: Measurement(None, why, list(evidence))}


async def client_errors(session: Session) -> Reading:
    spec = session.spec
    if spec.invalid:
        return await _after_error(session, "client_errors", spec.invalid, {})
    if not _UNUSABLE.keys() & set(spec.create.placeholders):
        return _unknown("client_errors", "needs an `invalid` step")
    return await _after_error(session, "client_errors", spec.create, _UNUSABLE)


async def server_errors(session: Session) -> Reading:
    if not session.spec.failing:
        return _unknown("server_errors", "needs a `failing` step")
    return await _after_error(session, "server_errors", session.spec.failing, {})


async def _after_error(session: Session, name: str, step: Request, own: dict[str, Any]) -> Reading:
    """An error, then a sound request under the same key."""
    action = session.action(owed=False)
    error = await session.aside(step, own | {"id": action.key})
    told = session.sender.describe(error)
    if not (error.refused if name == "client_errors" else error.status >= 500):
        why = "an amount of 0 was no error; add an `invalid` step" if own else "its step did not get such an error"
        return _unknown(name, why, told)
    after = await session.send(action)

    def read() -> Measured:
        evidence = [told, *session.evidence(action)]
        if after.refused or (after.status == error.status and after.response.reads_like(error.response)):
            said = f"after a {error.status}, a sound request under the key gets {after.status}"
            return {name: Measurement("stored", said, evidence)}
        if after.accepted and session.count(action):
            if session.may_expire_between(error, after):
                return {name: Measurement(None, may_have_expired(session), evidence)}
            if own:  # many providers check a request before they look at its key, and store only later errors
                said = f"a {error.status} for a bad value leaves the key free; an `invalid` step can try a decline"
                return {name: Measurement(None, said, evidence)}
            return {name: Measurement("forgotten", f"a {error.status} leaves the key free", evidence)}
        return {name: Measurement(None, "the request after the error had no clear outcome", evidence)}

    return read


async def scope(session: Session) -> Reading:
    if not (other := session.spec.other):
        return _unknown("scope", "needs an `other` step")
    if not (control := await session.aside(other, {})).accepted:
        return _unknown("scope", "`other` fails even under a new key", session.sender.describe(control))
    first = await session.send(action := session.action())
    elsewhere = await session.aside(other, {"id": action.key})
    await session.send(action)  # where a changed payload is executed, only this shows that it took the key over
    # A provider may keep a key once for each payload, and then only the very same payload meets it elsewhere.
    alike = (other.json_body, other.form) == (session.spec.create.json_body, session.spec.create.form)
    twins = await _same_payload_elsewhere(session, other) if alike else None

    def read() -> Measured:
        evidence = [*session.evidence(action), session.sender.describe(elsewhere)]
        again = executed_again(session, action)
        same = session.same_object(first, elsewhere) if elsewhere.accepted else None
        if first.accepted and (elsewhere.refused or same or again):
            how = f"refuses it with {elsewhere.status}" if elsewhere.refused else "replays" if same else "takes it over"
            return {"scope": Measurement("account", f"one key for all endpoints: `other` {how}", evidence)}
        if twins:
            evidence += map(session.sender.describe, twins)
            if twins[1].refused or session.same_object(*twins):
                how = f"refuses the same payload with {twins[1].status}" if twins[1].refused else "replays"
                return {"scope": Measurement("account", f"one key for all endpoints: `other` {how}", evidence)}
        if session.outlived(action):
            return {"scope": Measurement(None, may_have_expired(session), evidence)}
        if same is False and again is False:
            compared = bool(twins and session.same_object(*twins) is False and not session.may_expire_between(*twins))
            said = "each endpoint has keys of its own"
            return {"scope": Measurement("path", said, evidence, details={"same_payload": compared})}
        return {"scope": Measurement(None, "the replies do not tell", evidence)}

    return read


async def _same_payload_elsewhere(session: Session, other: Request) -> tuple[Exchange, Exchange] | None:
    """Judged by replies, since the list may show the effects of both endpoints."""

    async def both(own: dict[str, Any]) -> tuple[Exchange, Exchange]:
        values = session.values.fresh()
        return await session.aside(session.spec.create, values), await session.aside(other, values | own)

    first, second = await both({})
    if second.refused and not (await both({"id": session.values.fresh()["id"]}))[1].accepted:
        return None  # it is the values that `other` refuses, not the key
    return (first, second) if first.accepted and second.decided else None


async def credentials(session: Session) -> Reading:
    create, headers = session.spec.create, session.spec.other_headers
    if not headers:
        return _unknown("credentials", "needs `other_headers`")
    if not (control := await session.aside(create, {}, headers)).accepted:
        return _unknown("credentials", "`other_headers` fail even under a new key", session.sender.describe(control))
    values = session.values.fresh()
    first, second = await session.aside(create, values), await session.aside(create, values, headers)

    def read() -> Measured:
        evidence = [session.sender.describe(first), f"with `other_headers`: {session.sender.describe(second)}"]
        same = session.same_object(first, second) if second.accepted else second.refused or None
        if not first.accepted or same is None:
            return {"credentials": Measurement(None, "the replies do not tell", evidence)}
        if not (same and second.accepted) and session.may_expire_between(first, second):
            return {"credentials": Measurement(None, may_have_expired(session), evidence)}
        said = "another credential meets the same key" if same else "each credential has keys of its own"
        return {"credentials": Measurement("shared" if same else "separate", said, evidence)}

    return read
