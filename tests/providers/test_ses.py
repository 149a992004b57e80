import os
from email.message import EmailMessage
from email.utils import make_msgid

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from indoubt_providers import Provider, load_profile
from providers.plain import request

SHOP = "shop@example.com"
TO_ANN = {"ToAddresses": ["Ann <Ann@Example.com>"], "BccAddresses": ["archive@example.com"]}
SIMPLE = {"Subject": {"Data": "Receipt"}, "Body": {"Text": {"Data": "Thanks"}}}
TAGS = [{"Name": "order", "Value": "o1"}]
ENTRIES = [{"Destination": {"ToAddresses": [to]}} for to in ("ann@example.com", "nobody", "bob@example.com")]


@pytest.fixture
def provider():
    return Provider(load_profile("ses"), lag=600)


@pytest.fixture
def client(provider, serving, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    url, once = serving(provider), Config(retries={"total_max_attempts": 1})
    return lambda api, key=provider.profile.api_key: boto3.Session(key, "secret", region_name="eu-west-1").client(
        api, endpoint_url=url, config=once
    )


def raw():
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = SHOP, "ann@example.com", "Receipt"
    message["Message-ID"] = make_msgid(domain="shop")
    message.set_content("Thanks")
    message.add_attachment(b"%PDF", "application", "pdf", filename="receipt.pdf")
    return {"Data": message.as_bytes()}


SENDS = {
    "v2": ("sesv2", lambda ses: ses.send_email(FromEmailAddress=SHOP, Destination=TO_ANN, Content={"Simple": SIMPLE})),
    "v2 raw": ("sesv2", lambda ses: ses.send_email(Content={"Raw": raw()})),
    "v1": ("ses", lambda ses: ses.send_email(Source=SHOP, Destination=TO_ANN, Message=SIMPLE, ReplyToAddresses=[])),
    "v1 raw": ("ses", lambda ses: ses.send_raw_email(Destinations=["ann@example.com", SHOP], RawMessage=raw())),
}


@pytest.mark.parametrize(("api", "send"), SENDS.values(), ids=SENDS)
def test_a_repeated_send_is_a_second_equal_email(provider, client, api, send):
    ses = client(api)
    ids = [send(ses)["MessageId"] for _ in range(2)]
    first, second = provider.ledger.effects
    assert ([first.id, second.id], first.summary) == (ids, '"Receipt" to ann@example.com')
    assert first.values == second.values
    assert "Thanks" in map(str.strip, first.values.values())


def test_templates_and_bulk(provider, client):
    v1, v2, template = client("ses"), client("sesv2"), {"Template": {"TemplateName": "receipt", "TemplateData": "{}"}}
    v1.send_templated_email(Source=SHOP, Destination=TO_ANN, Template="receipt", TemplateData="{}")
    v2.send_email(FromEmailAddress=SHOP, Destination=TO_ANN, Content=template)
    old = v1.send_bulk_templated_email(Source=SHOP, Template="receipt", DefaultTemplateData="{}", Destinations=ENTRIES)
    new = v2.send_bulk_email(FromEmailAddress=SHOP, DefaultContent=template, BulkEmailEntries=ENTRIES)
    assert [one["Status"] for one in old["Status"]] == ["Success", "InvalidParameterValue", "Success"]
    assert [one["Status"] for one in new["BulkEmailEntryResults"]] == ["SUCCESS", "INVALID_PARAMETER", "SUCCESS"]
    assert [effect.recipient[:3] for effect in provider.ledger.effects] == ["ann", "ann", "ann", "bob", "ann", "bob"]
    reading = provider.read(request("POST /v2/email/outbound-bulk-emails", {"BulkEmailEntries": ENTRIES}))
    assert {"ann@example.com", "bob@example.com"} <= set(reading.recipients)


def test_insights_trail_the_send(provider, client):
    v2 = client("sesv2")
    id = client("ses").send_email(Source=SHOP, Destination=TO_ANN, Message=SIMPLE, Tags=TAGS)["MessageId"]
    with pytest.raises(v2.exceptions.NotFoundException):
        v2.get_message_insights(MessageId=id)
    provider.clock.advance(600)
    found = v2.get_message_insights(MessageId=id)
    assert (found["EmailTags"], found["Insights"][0]["Destination"]) == (TAGS, "ann@example.com")


def test_the_quota_that_mail_back_ends_throttle_by_is_no_effect(provider, client):
    assert client("ses").get_send_quota()["MaxSendRate"] == client("sesv2").get_account()["SendQuota"]["MaxSendRate"]
    assert provider.read(request("POST /", "Action=GetSendQuota")).effect is None


def test_each_api_has_its_own_errors(provider, client):
    def code_of(call, **params):
        with pytest.raises(ClientError) as raised:
            call(**params)
        return raised.value.response["Error"]["Code"]

    v1, v2, live = client("ses"), client("sesv2"), "AKIA" + "Q7HTN2KPL4VXC5RB"
    assert code_of(v1.send_email, Source="shop", Destination=TO_ANN, Message=SIMPLE) == "InvalidParameterValue"
    assert code_of(v2.send_email, FromEmailAddress=SHOP, Content={"Simple": SIMPLE}) == "BadRequestException"
    assert code_of(v1.list_identities) == "InvalidAction"
    assert code_of(v2.list_email_identities) == "UnknownOperationException"
    assert code_of(client("ses", live).get_send_quota) == "InvalidClientTokenId"
    assert code_of(client("sesv2", live).get_account) == "UnrecognizedClientException"
    assert provider.handle(request("POST /other", authorization="Credential=any/")).unfaked
    assert provider.ledger.effects == []
