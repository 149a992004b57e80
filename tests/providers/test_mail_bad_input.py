"""What the email profiles and openai do with requests that no SDK would send."""

import json
from base64 import b64encode
from dataclasses import replace
from urllib.parse import urlencode

import pytest
import requests

from indoubt_providers import Provider, Request, load_profile

ANN, SHOP = "ann@example.com", "shop@example.com"
RAW = b64encode(f"From: {SHOP}\r\nTo: {ANN}\r\n\r\nThanks".encode()).decode()
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=b"
PARTS = b'--b\r\nContent-Disposition: form-data; name="model"\r\n\r\nm\r\n--b\r\n'
PARTS += b'Content-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\nhello\r\n--b--\r\n'
SENDGRID = {
    "personalizations": [{"to": [{"email": ANN}], "custom_args": {"order": "o1"}}],
    "from": {"email": SHOP},
    "subject": "Receipt",
    "content": [{"type": "text/plain", "value": "Thanks"}],
    "categories": ["receipts"],
}
POSTMARK = {"From": SHOP, "To": ANN, "TextBody": "Thanks", "Metadata": {"order": "o1"}, "Attachments": [{"Name": "a"}]}
MAILGUN = {"from": SHOP, "to": ANN, "text": "Thanks", "subject": "Receipt", "recipient-variables": "{}"}
SES_V1 = {"Action": "SendRawEmail", "Destinations.member.1": ANN, "RawMessage.Data": RAW}
SES_BULK = {
    "FromEmailAddress": SHOP,
    "DefaultContent": {"Template": {"TemplateName": "receipt"}},
    "BulkEmailEntries": [{"Destination": {"ToAddresses": [ANN]}}],
}
CHAT = {"model": "m", "messages": [{"role": "user", "content": [{"text": "Hello"}]}], "stream": True}
RESPONSE = {"model": "m", "input": [{"type": "function_call_output", "output": "a"}], "previous_response_id": None}

# Profile, path, media type, a good body, a mark of its own errors, and its statuses: malformed, unauthenticated.
CALLS = [
    ("sendgrid", "/v3/mail/send", "application/json", SENDGRID, '{"errors": [{"message"', 400, 401),
    ("postmark", "/email", "application/json", POSTMARK, '{"ErrorCode"', 422, 401),
    ("postmark", "/email/batch", "application/json", [POSTMARK], '{"ErrorCode"', 422, 401),
    ("mailgun", "/v3/example.com/messages", FORM, MAILGUN, '{"message"', 400, 401),
    ("ses", "/", FORM, SES_V1, "<ErrorResponse", 400, 403),
    (
        "ses",
        "/v2/email/outbound-emails",
        "application/json",
        {"Content": {"Raw": {"Data": RAW}}},
        '{"message"',
        400,
        403,
    ),
    ("ses", "/v2/email/outbound-bulk-emails", "application/json", SES_BULK, '{"message"', 400, 403),
    ("openai", "/v1/audio/transcriptions", MULTIPART, PARTS, '{"error": {"message"', 400, 401),
    ("openai", "/v1/chat/completions", "application/json", CHAT, '{"error": {"message"', 400, 401),
    ("openai", "/v1/responses", "application/json", RESPONSE, '{"error": {"message"', 400, 401),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0] + call[1])


def encoded(body, media_type):
    if isinstance(body, bytes):
        return body
    return (urlencode(body) if media_type == FORM else json.dumps(body)).encode()


def spoiled(value):
    """The value with each of its parts in turn missing, cut short or of another shape."""
    if isinstance(value, bytes):
        yield from (value[:cut] + value[cut + gap :] for cut in range(len(value)) for gap in (1, len(value)))
    elif isinstance(value, dict):
        for name, child in value.items():
            rest = {other: kept for other, kept in value.items() if other != name}
            yield from (rest, rest | {f"{name}.x": "y"}, rest | {f"{name}[x]": "y"})
            yield from (rest | {name: bad} for bad in (None, 7, "", "é", [], [[7]], {"a": {}}, *spoiled(child)))
    elif isinstance(value, list):
        yield from ([bad] for bad in (None, 7, "a", *spoiled(value[0])))


@each_call
def test_bad_requests_get_the_providers_own_errors_and_no_effect(serving, call):
    name, path, media_type, body, mark, malformed, unauthenticated = call
    provider = Provider(replace(load_profile(name), max_body_bytes=2000))
    url, good, auth = serving(provider) + path, encoded(body, media_type), provider.profile.auth_headers

    def post(data, headers):
        return requests.post(url, data, headers={"Content-Type": media_type, **headers}, timeout=10)

    replies = [post(b"{\xff", auth), post(good + b" " * 2000, auth), post(good, {})]
    assert [reply.status_code for reply in replies] == [malformed, 413, unauthenticated]
    assert all(reply.text.startswith(mark) for reply in replies)
    assert provider.ledger.effects == []
    assert post(good, auth).ok


@each_call
def test_no_shape_of_a_field_is_a_crash_or_a_refused_effect(call):
    name, path, media_type, body, *_ = call
    provider = Provider(load_profile(name), lag=0)
    headers = {name.lower(): value for name, value in provider.profile.auth_headers.items()}
    for bad in spoiled(body):
        sent = Request("POST", path, headers | {"content-type": media_type}, encoded(bad, media_type))
        reading, outcome = provider.read(sent), provider.handle(sent)
        assert outcome.reply.status < (300 if outcome.effects else 500), bad
        for effect in filter(lambda effect: effect.recipient, outcome.effects):
            assert set(effect.recipient.split(", ")) <= set(reading.recipients), bad
    for search in ("/v3/messages", "/messages/outbound?metadata_order=o1", "/v3/example.com/events?subject=a"):
        assert provider.handle(Request("GET", search, headers)).reply.status in (200, 404)


# Made up, and joined here so that secret scanners leave this file alone.
MIXED, HEX = "Qw7hTn2KpL4vXc9RbM3sYd", "9f3a07c1e5b8d2460a7c"


@pytest.mark.parametrize(
    ("name", "text", "live"),
    [
        ("sendgrid", f"smtp://apikey:SG.{MIXED}.{MIXED}{MIXED[1:]}@host", True),
        ("sendgrid", f"SG.{'x' * 22}.{'y' * 43} SG.dummy", False),
        ("mailgun", f"key-{HEX}{HEX[:12]}", True),
        ("mailgun", f"{HEX}{HEX[:12]}-{HEX[:8]}-{HEX[8:16]}", True),
        ("mailgun", f"cache-key-{HEX}{HEX[:12]} key-{'0' * 32} key-{'0123456789abcdef' * 2}", False),
        ("ses", "ASIA" + "Q7HTN2KPL4VXC5RB", True),
        ("ses", "AKIA" + "IOSFODNN7EXAMPLE" + " AKIA" + "A" * 16, False),
        ("openai", f"sk-proj-{MIXED}T3Blbk" + f"FJ{MIXED}", True),
        ("openai", f"sk-proj-{MIXED}{MIXED} sk-dummy", False),
    ],
)
def test_what_looks_like_a_live_credential(name, text, live):
    assert bool(load_profile(name).live_credential.search(text)) == live
