import json
from email.message import EmailMessage
from email.utils import formatdate

import pytest
import requests
from mailgun.client import Client

from indoubt_providers import Provider, load_profile
from providers.plain import request

DOMAIN = "mg.example.com"
EMAIL = {"from": "shop@example.com", "to": "Ann <Ann@Example.com>", "subject": "Your receipt", "text": "Thanks"}


@pytest.fixture
def provider():
    return Provider(load_profile("mailgun"), lag=600)


@pytest.fixture
def sdk(provider, serving):
    with Client(auth=("api", provider.profile.api_key), api_url=serving(provider)) as client:
        yield client


def send(sdk, fields=EMAIL, **options):
    return sdk.messages.create(data=fields, domain=DOMAIN, **options)


def events(sdk, domain=DOMAIN, **filters):
    return sdk.events.get(domain=domain, filters=filters).json()


def test_a_form_and_a_multipart_send(provider, sdk):
    fields = {**EMAIL, "to": ["ann@example.com", "bob@example.com, cy@example.com"], "v:order": "o1"}
    sent = send(sdk, fields).json()
    for _ in range(2):
        send(sdk, fields, files=[("attachment", ("reçu.pdf", b"%PDF\r\n--\xff"))])
    plain, first, second = provider.ledger.effects
    assert (sent["id"], plain.recipient) == (f"<{plain.id}>", "ann@example.com, bob@example.com, cy@example.com")
    assert first.values == second.values
    assert first.values.items() > plain.values.items()
    assert first.values["attachment[filename]"] == "reçu.pdf"


def test_a_mime_message(provider, sdk):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "shop@example.com", "ann@example.com", "Receipt"
    message["Date"] = formatdate()
    message.set_content("Thanks", cte="base64")
    to = {"to": "ann@example.com, archive@example.com"}
    sdk.mimemessage.create(data=to, files={"message": message.as_bytes()}, domain=DOMAIN)
    [effect] = provider.ledger.effects
    assert (effect.summary, effect.values["message[text]"]) == ('"Receipt" to ann@example.com', "Thanks\n")


def test_recipient_variables_make_one_email_each(provider, sdk):
    variables = {"ann@example.com": {"order": "o1"}, "bob@example.com": {"order": "o2"}}
    fields = {"to": list(variables), "subject": "Order %recipient.order%", "template": "receipt"}
    send(sdk, fields | {"recipient-variables": json.dumps(variables)})
    ann, bob = provider.ledger.effects
    assert (ann.summary, bob.summary) == ('"Order o1" to ann@example.com', '"Order o2" to bob@example.com')
    assert "o2" not in str(ann.values)


def test_test_mode_sends_nothing(provider, sdk):
    assert send(sdk, {**EMAIL, "o:testmode": "yes"}).status_code == 200
    assert provider.ledger.effects == []


def test_events_trail_the_send_and_can_be_filtered(provider, sdk):
    id = send(sdk, {**EMAIL, "v:order": "o1", "o:tag": ["receipts", "eu"]}).json()["id"]
    send(sdk, {**EMAIL, "to": "joann@example.com", "subject": "Welcome"})
    lookup = request(f"GET /v3/{DOMAIN}/events", authorization=provider.profile.auth_headers["Authorization"])
    assert provider.handle(lookup).empty
    provider.clock.advance(600)
    assert not provider.handle(lookup).empty

    for wanted in ({"message-id": id}, {"recipient": "ann@example.com"}, {"tags": "eu"}, {"subject": "NOT welcome"}):
        [event] = events(sdk, event="accepted OR failed", **wanted)["items"]
        assert event["user-variables"] == {"order": "o1"}
    assert events(sdk, "other.example.com")["items"] == []
    assert events(sdk, begin=formatdate(provider.clock.now()), ascending="yes")["items"] == []
    assert len(events(sdk, begin=provider.clock.now(), end=0)["items"]) == 4


def test_pages_end_with_an_empty_one(provider, sdk):
    for name in "abc":
        send(sdk, {**EMAIL, "to": f"{name}@example.com"})
    provider.clock.advance(600)
    filters = {"event": "delivered", "ascending": "yes", "limit": 2}
    assert [event["recipient"][0] for event in sdk.events.stream(filters, DOMAIN)] == ["a", "b", "c"]
    link = events(sdk, **filters)["paging"]["next"].partition("?")[0]
    assert link.startswith(sdk.config.api_url)
    assert len(requests.get(link, auth=("api", "any"), timeout=10).json()["items"]) == 1


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"from": ""}, "from parameter is missing"),
        ({"to": "nobody"}, "not a valid address"),
        ({"text": ""}, "Need at least one of"),
        ({"recipient-variables": "[1"}, "not a valid JSON"),
    ],
)
def test_a_bad_message_is_refused(provider, sdk, changed, message):
    reply = send(sdk, EMAIL | changed)
    assert (reply.status_code, provider.ledger.effects) == (400, [])
    assert message in reply.json()["message"]


@pytest.mark.parametrize("filters", [{"colour": "red"}, {"limit": 301}, {"begin": "soon"}, {"page": "x"}, {"to": "("}])
def test_a_bad_search_is_refused(sdk, filters):
    assert sdk.events.get(domain=DOMAIN, filters=filters).status_code == 400
