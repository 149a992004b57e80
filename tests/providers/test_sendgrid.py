import json

import pytest
from python_http_client.exceptions import BadRequestsError, NotFoundError, UnauthorizedError
from sendgrid import SendGridAPIClient
from sendgrid.helpers.mail import Category, CustomArg, Mail, MailSettings, SandBoxMode

from indoubt_providers import Provider, load_profile
from providers.plain import request


@pytest.fixture
def provider():
    return Provider(load_profile("sendgrid"), lag=600)


@pytest.fixture
def sdk(provider, serving):
    return SendGridAPIClient(provider.profile.api_key, host=serving(provider))


def receipt(to="Ann@Example.com", order="o1", **options):
    mail = Mail("shop@example.com", to, "Receipt", "Thanks", **options)
    mail.custom_arg, mail.category = CustomArg("order", order), Category("receipts")
    return mail


def search(sdk, query):
    return json.loads(sdk.client.messages.get(query_params={"query": query, "limit": 10}).body)["messages"]


def test_a_repeated_send_is_a_second_email(provider, sdk):
    replies = [sdk.send(receipt()) for _ in range(2)]
    first, second = provider.ledger.effects
    assert (replies[0].status_code, replies[0].body) == (202, b"")
    assert first.id.startswith(replies[0].headers["X-Message-Id"])
    assert (first.kind, first.recipient, first.summary) == ("email", "ann@example.com", '"Receipt" to ann@example.com')
    assert first.values == second.values
    assert first.values["custom_args[order]"] == "o1"


def test_each_personalization_is_an_email_that_names_no_other(provider, sdk):
    mail = Mail("shop@example.com", ["ann@example.com", "bob@example.com"], is_multiple=True)
    mail.template_id = "d-receipt"
    sdk.send(mail)
    effects = {effect.recipient: effect for effect in provider.ledger.effects}
    assert effects.keys() == set(provider.read(request("POST /v3/mail/send", mail.get())).recipients)
    assert "bob@example.com" not in effects["ann@example.com"].values.values()


def test_sandbox_mode_sends_nothing(provider, sdk):
    mail = receipt()
    mail.mail_settings = MailSettings(sandbox_mode=SandBoxMode(True))
    assert sdk.send(mail).status_code == 200
    assert provider.read(request("POST /v3/mail/send", mail.get())).effect is None
    assert provider.ledger.effects == []


def test_activity_trails_the_send(provider, sdk):
    id = sdk.send(receipt()).headers["X-Message-Id"]
    assert provider.handle(request("GET /v3/messages")).empty
    provider.clock.advance(600)
    assert not provider.handle(request("GET /v3/messages")).empty
    [found] = search(sdk, f"msg_id LIKE '{id}%'")
    details = json.loads(sdk.client.messages._(found["msg_id"]).get().body)
    assert (found["status"], json.loads(details["unique_args"])) == ("delivered", {"order": "o1"})


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ('to_email="Ann@example.com"', ["ann"]),
        ("""(unique_args['order']="o2") and (Contains(categories,"receipts"))""", ["bob"]),
        ("""(status='not_delivered' OR subject="Receipt") AND unique_args['order']!='o2'""", ["ann"]),
        ('to_email IN ("ann@example.com", "bob@example.com") AND NOT subject="Rec*"', ["bob", "ann"]),
        ('to_email NOT LIKE "a%"', ["bob"]),
        (
            'last_event_time BETWEEN TIMESTAMP "2020-01-01T00:00:00Z" AND TIMESTAMP "2999-01-01 00:00:00"',
            ["bob", "ann"],
        ),
        ('last_event_time<TIMESTAMP "2020-01-01T00:00:00.000Z"', []),
    ],
)
def test_the_query_language(provider, sdk, query, names):
    sdk.send(receipt())
    sdk.send(receipt("bob@example.com", "o2"))
    provider.clock.advance(600)
    assert [found["to_email"] for found in search(sdk, query)] == [f"{name}@example.com" for name in names]


@pytest.mark.parametrize("query", ["to_email=", 'colour="red"', '(subject="a"', 'subject="a")', "(" * 199, "(" * 2000])
def test_a_bad_query_is_refused(sdk, query):
    with pytest.raises(BadRequestsError):
        search(sdk, query)


def test_errors_reach_the_sdk_as_its_own(provider, sdk):
    mail = receipt().get()
    mail["personalizations"].append({"to": [{"email": "nobody"}]})
    with pytest.raises(BadRequestsError) as invalid:
        sdk.send(mail)
    assert invalid.value.to_dict["errors"][0]["field"] == "personalizations.1.to"
    with pytest.raises(NotFoundError):
        sdk.client.messages._("unknown").get()
    with pytest.raises(UnauthorizedError):
        SendGridAPIClient(" ", host=sdk.host).send(receipt())
    assert provider.ledger.effects == []
