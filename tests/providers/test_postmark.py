import asyncio
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from postmark import ServerClient
from postmark.exceptions import ValidationException

from indoubt_providers import Provider, load_profile
from providers.plain import body_of, request

EMAIL = {"From": "shop@example.com", "To": '"Lee, Ann" <Ann@Example.com>', "Subject": "Receipt", "TextBody": "Thanks"}
TEMPLATED = {"From": "shop@example.com", "To": "bob@example.com", "TemplateAlias": "receipt", "TemplateModel": {"n": 1}}
TOKEN = {"x-postmark-server-token": "any"}


@pytest.fixture
def provider():
    return Provider(load_profile("postmark"), lag=600)


@pytest.fixture
def sdk(provider, serving):
    url = serving(provider)

    async def call(method, *args, token=provider.profile.api_key, **options):
        async with ServerClient(token, retries=0, base_url=url) as client:
            return await getattr(client.outbound, method)(*args, **options)

    return lambda *args, **options: asyncio.run(call(*args, **options))


def test_every_way_to_send(provider, sdk):
    sent = [
        sdk("send", EMAIL),
        sdk("send_with_template", TEMPLATED),
        *sdk("send_batch", [EMAIL]),
        *sdk("send_batch_with_template", [TEMPLATED]),
    ]
    effects = provider.ledger.effects
    assert [effect.id for effect in effects] == [one.message_id for one in sent]
    assert [effect.recipient for effect in effects] == ["ann@example.com", "bob@example.com"] * 2
    assert (effects[0].summary, effects[0].values) == ('"Receipt" to ann@example.com', effects[2].values)


def test_a_bad_message_fails_alone_in_a_batch(provider):
    lower_case = {name.lower(): value for name, value in EMAIL.items()}
    batch = request("POST /email/batch", [{**EMAIL, "To": "nobody"}, lower_case], **TOKEN)
    outcome = provider.handle(batch)
    assert (outcome.reply.status, [result["ErrorCode"] for result in body_of(outcome)]) == (200, [300, 0])
    assert [effect.recipient for effect in outcome.effects] == ["ann@example.com"]
    assert "ann@example.com" in provider.read(batch).recipients


def test_the_test_token_sends_nothing(provider, sdk):
    assert sdk("send", EMAIL, token="POSTMARK_API_TEST").success
    assert provider.ledger.effects == []


def test_search_and_details_trail_the_send(provider, sdk):
    id = sdk("send", {**EMAIL, "Tag": "receipts", "Metadata": {"order": "o1"}}).message_id
    sdk("send", {**EMAIL, "Metadata": {"order": "o2"}})
    sdk("send", {**EMAIL, "Metadata": {"order": "o1"}, "MessageStream": "news"})
    lookups = [request(f"GET /messages/outbound{rest}", **TOKEN) for rest in ("?count=1", f"/{id}/details")]
    assert [provider.handle(lookup).empty for lookup in lookups] == [True, True]
    provider.clock.advance(600)
    assert [provider.handle(lookup).empty for lookup in lookups] == [False, False]

    for wanted in ({"metadata": {"order": "o1"}}, {"tag": "receipts"}, {"recipient": "ann@example.com", "offset": 1}):
        assert [found.message_id for found in sdk("list", **wanted).items] == [id]
    assert sdk("list", metadata={"invoice": "o1"}).total == 0
    assert sdk("get", id).text_body == "Thanks"


def test_dates_are_in_eastern_time(provider, sdk):
    sdk("send", EMAIL)
    now, minute = datetime.fromtimestamp(provider.clock.now(), ZoneInfo("America/New_York")), timedelta(minutes=1)
    provider.clock.advance(600)
    assert sdk("list", from_date=now - minute, to_date=now).total == 1
    assert sdk("list", from_date=now + 2 * 60 * minute).total == 0
    assert not provider.handle(request(f"GET /messages/outbound?todate={now.date()}", **TOKEN)).empty


def test_errors_reach_the_sdk_as_its_own(provider, sdk):
    with pytest.raises(ValidationException, match="TextBody"):
        sdk("send", {"From": "shop@example.com", "To": "ann@example.com"})
    with pytest.raises(ValidationException, match="not found"):
        sdk("get", "unknown")
    assert provider.ledger.effects == []
