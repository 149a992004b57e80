import pytest
import resend
from resend.exceptions import MissingRequiredFieldsError, ResendError, ValidationError

from providers.plain import EMAIL, request

KEY = {"idempotency_key": "k"}


def test_an_email_is_one_effect_and_can_be_fetched(fake_resend):
    tags = [{"name": "order", "value": "o1"}]
    attachments = [{"filename": "receipt.pdf", "content": [7] * 50_000}]
    sent = resend.Emails.send({**EMAIL, "to": ["Ann <Ann@Example.com>"], "tags": tags, "attachments": attachments})

    [effect] = fake_resend.ledger.effects
    assert (effect.kind, effect.id, effect.recipient) == ("email", sent["id"], "ann@example.com")
    assert effect.summary == '"Receipt" to ann@example.com'
    assert (effect.values["text"], effect.values["tags[0][value]"]) == ("Thanks", "o1")
    assert resend.Emails.get(sent["id"])["tags"] == tags
    assert "tags" not in resend.Emails.list()["data"][0]


def test_keys(fake_resend):
    held = fake_resend.begin(request("POST /emails", dict(reversed(EMAIL.items())), "k"))
    with pytest.raises(ResendError) as busy:
        resend.Emails.send(EMAIL, KEY)
    first = held.finish()
    with pytest.raises(ResendError) as changed:
        resend.Emails.send({**EMAIL, "subject": "Other"}, KEY)

    assert (busy.value.code, busy.value.error_type) == (409, "concurrent_idempotent_requests")
    assert (changed.value.code, changed.value.error_type) == (409, "invalid_idempotent_request")
    assert (resend.Emails.send(EMAIL, KEY)["id"],) == first.issued
    assert len(fake_resend.ledger.effects) == 1


def test_a_batch_has_one_key_and_an_effect_per_email(fake_resend):
    batch = [{**EMAIL, "to": f"{name}@example.com"} for name in "abc"]
    first, again = (resend.Batch.send(batch, KEY)["data"] for _ in range(2))
    assert first == again
    assert [effect.recipient for effect in fake_resend.ledger.effects] == [email["to"] for email in batch]

    a, b, c = (email["id"] for email in first)
    pages = [resend.Emails.list({"limit": 1, **cursor}) for cursor in ({}, {"after": b}, {"before": a})]
    assert [(page["data"][0]["id"], page["has_more"]) for page in pages] == [(c, True), (a, False), (b, True)]


def test_one_bad_email_stops_a_batch_unless_it_is_permissive(fake_resend):
    batch = [EMAIL, {**EMAIL, "to": "nobody"}]
    with pytest.raises(ValidationError):
        resend.Batch.send(batch)
    assert fake_resend.ledger.effects == []
    sent = resend.Batch.send(batch, {"batch_validation": "permissive"})
    assert (len(sent["data"]), sent["errors"][0]["index"]) == (1, 1)


def test_errors_reach_the_sdk_as_its_own(fake_resend):
    with pytest.raises(MissingRequiredFieldsError):
        resend.Emails.send({"from": "shop@example.com", "subject": "Receipt"})
    with pytest.raises(ResendError, match="Email not found"):
        resend.Emails.get("unknown")
    with pytest.raises(ResendError, match="does not cover GET /domains"):
        resend.Domains.list()
