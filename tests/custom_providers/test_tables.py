import tomllib
from dataclasses import fields
from pathlib import Path

import pytest

from indoubt.config.load import check_config
from indoubt.config.provider_key import Key
from indoubt.errors import ConfigError
from indoubt_providers import KeyRules, load_profile, profile_names
from providers.plain import CHARGE, body_of, request

HERE = Path(__file__).parent
SMS = 'profile = "sms.toml"\n'
SEND = "POST /accounts/a1/messages"
TEXT = {"to": "+15550100", "text": "Hello"}


def fake(table, name="sms", folder=HERE):
    config = check_config({"providers": {name: tomllib.loads(table)}}, Path("indoubt.toml"), folder, {})
    return config.new_fake(name)


def call(provider, line, body=b"", key=None):
    outcome = provider.handle(request(line, body, key, **{"x-api-key": "k"}))
    return outcome.reply.status, outcome.reply.body and body_of(outcome)


@pytest.mark.parametrize("body", [TEXT, "to=%2B15550100&text=Hello"])
def test_a_route_fills_its_reply_and_has_its_effect(body):
    sms = fake(SMS)
    reading = sms.read(request(SEND, body))
    status, reply = call(sms, SEND, body)

    assert (reading.effect, reading.recipients) == ("sms", ("+15550100",))
    assert (status, reply | {"sid": ""}) == (201, {"sid": "", "account": "a1", "to": "+15550100", "reference": None})
    (effect,) = sms.ledger.effects
    assert (effect.kind, effect.id, effect.recipient) == ("sms", reply["sid"], "+15550100")


def test_what_was_made_can_be_fetched_and_listed():
    sms = fake(SMS)
    first, second = (call(sms, SEND, TEXT | {"reference": number})[1] for number in (7, 8))

    assert call(sms, f"GET /messages/{first['sid']}.json") == (200, first)
    assert call(sms, "GET /messages")[1] == {"messages": [second, first], "total": 2}
    assert call(sms, "GET /messages?reference=7")[1]["messages"] == [first]
    for line in ("GET /messages?reference=9", "GET /messages/SM0.json"):
        assert sms.handle(request(line, **{"x-api-key": "k"})).empty


def test_a_lagging_search_by_post_is_a_lookup_that_trails():
    sms = fake(SMS + 'lag = "1h"\nroutes."POST /search" = { list = "messages", lagging = true, json = "{items}" }')
    sent = call(sms, SEND, TEXT)[1]
    assert sms.read(request("POST /search")).lookup
    assert call(sms, "POST /search") == (200, [])
    sms.clock.advance(3600)
    assert call(sms, "POST /search") == (200, [sent])


def test_a_key_in_the_body_replays_conflicts_and_expires():
    sms = fake(SMS)
    keyed = TEXT | {"request_id": "k"}
    assert call(sms, SEND, keyed) == call(sms, SEND, keyed)
    assert call(sms, SEND, keyed | {"text": "Bye"})[1]["code"] == 409
    sms.clock.advance(3600)
    call(sms, SEND, keyed)
    call(sms, SEND, keyed | {"request_id": "another"})
    assert [effect.values for effect in sms.ledger.effects] == [{"path[account]": "a1", **TEXT}] * 3


def test_only_the_listed_routes_honour_a_key():
    sms = fake(
        'key.routes = "PUT /a"\nroutes."PUT /a" = { effect = "a", status = 204 }\nroutes."PUT /" = { effect = "b" }'
    )
    assert [call(sms, line, key="k") for line in ["PUT /a", "PUT /"] * 2] == [(204, b""), (200, b"")] * 2
    assert [effect.kind for effect in sms.ledger.effects] == ["a", "b", "b"]


def test_the_table_moves_a_key_that_its_file_placed():
    sms = fake(SMS + 'key.header = "Idempotency-Key"')
    assert call(sms, SEND, TEXT, "k") == call(sms, SEND, TEXT, "k")
    assert call(sms, SEND, TEXT | {"text": "Bye"}, "k")[0] == 409


def test_braces_in_a_request_stay_text():
    assert call(fake(SMS), SEND, TEXT | {"reference": "{new_id}"})[1]["reference"] == "{new_id}"


@pytest.mark.parametrize(
    ("line", "body", "credential", "status"),
    [
        (SEND, TEXT, "", 401),
        (SEND, TEXT, "live_1", 401),
        (SEND, {"to": "+15550100"}, "k", 400),
        (SEND, [1], "k", 400),
        (SEND, "{", "k", 400),
        (SEND, b"\xff", "k", 400),
        pytest.param(SEND, "x" * 11 * 2**20, "k", 413, id="oversized"),
        ("POST /elsewhere", TEXT, "k", 404),
    ],
)
def test_a_bad_request_gets_the_described_error_and_has_no_effect(line, body, credential, status):
    sms = fake(SMS + 'live_credential = "live_"')
    outcome = sms.handle(request(line, body, **{"x-api-key": credential}))
    assert (outcome.reply.status, body_of(outcome)["code"], sms.ledger.effects) == (status, status, [])


def test_a_built_in_profile_gains_a_route_and_has_one_replaced():
    stripe = fake(
        'routes."POST /v1/payouts" = { effect = "payout", json = { id = "po_{new_id}" } }\n'
        'routes."GET /v1/charges/{id}".json = { id = "{path.id}" }',
        "stripe",
    )
    assert call(stripe, "POST /v1/payouts", CHARGE, "k") == call(stripe, "POST /v1/payouts", CHARGE, "k")
    assert call(stripe, "POST /v1/charges", CHARGE)[1]["paid"]
    assert [effect.kind for effect in stripe.ledger.effects] == ["payout", "charge"]
    assert call(stripe, "GET /v1/charges/any")[1] == {"id": "any"}
    assert call(stripe, "GET /v1/charges/search?query=amount:1")[1]["object"] == "search_result"


@pytest.mark.parametrize("name", [name for name in profile_names() if load_profile(name).protocol == "http"])
def test_every_built_in_profile_takes_a_route(name):
    provider = fake('routes."POST /v9/extra" = { effect = "extra", json = { got = "{request.x}" } }', name)
    headers = {header.lower(): value for header, value in provider.profile.auth_headers.items()}
    outcome = provider.handle(request("POST /v9/extra?x=1", key="k", **headers))
    assert (outcome.reply.status, body_of(outcome)["got"]) == (200, "1")
    assert [effect.kind for effect in outcome.effects] == ["extra"]


def test_the_key_rules_of_a_built_in_profile_are_settings():
    stripe = fake("key = { scope = 'path', changed_payload_error = 422, required_error = 400 }", "stripe")
    assert call(stripe, "POST /v1/customers", key="k")[0] == call(stripe, "POST /v1/charges", CHARGE, "k")[0] == 200
    status, reply = call(stripe, "POST /v1/charges", CHARGE + "&description=x", "k")
    assert (status, reply["error"]["type"]) == (422, "idempotency_error")
    assert call(stripe, "POST /v1/charges", CHARGE)[0] == 400


def test_every_key_rule_is_a_setting():
    assert set(Key.model_fields) == {field.name for field in fields(KeyRules)}


def test_chat_scripts_the_fake_model():
    model = fake('chat = [{ say = "Hello" }]', "openai")
    reply = call(model, "POST /v1/chat/completions", {"model": "m", "messages": [{"role": "user", "content": "Hi"}]})[1]
    assert reply["choices"][0]["message"]["content"] == "Hello"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('routes."POST /a".efect = "x"', "routes.POST /a.efect: unknown key; did you mean `effect`?"),
        ('routes."PSOT /a" = {}', "routes.PSOT /a: `PSOT` is not an HTTP method; did you mean `POST`?"),
        ('routes."post /a" = {}', 'did you mean "POST /a"?'),
        ('routes."GET /{a}/{a}" = {}', "each {name} once"),
        ('routes."POST /a".json = "{reqest.to}"', "json: unknown placeholder {reqest.to}; did you mean {request.to}?"),
        ('routes."POST /{sid}".json = "{path.id}"', "did you mean {path.sid}?"),
        ('routes."POST /a" = { effect = "x", status = 500 }', "status: a route with an `effect` succeeds"),
        ('routes."POST /a" = { json = {}, status = 204 }', "a 204 has no body"),
        ('routes."POST /a".recipient = "to"', "recipient: this describes an effect"),
        ('window = "1h"\nroutes."POST /a" = {}', "window: a window needs a key"),
        (SMS + 'routes."GET /a".list = "mesages"', "did you mean `messages`?"),
        (SMS + 'routes."GET /a".fetch = "messages"', "fetch: say which one"),
        (SMS + 'key.scope = "pth"', "key.scope: unknown choice `pth`; did you mean `path`?"),
        (SMS + 'key.routes = "GET /mesages"', "did you mean `GET /messages`?"),
        (SMS + "key.in_flight_error = 200", "key.in_flight_error: input should be greater than or equal to 400"),
        (SMS + "chat = []", 'chat: scripted replies need profile = "openai"'),
        ('profile = "openai"\nchat = [1]', "providers.sms.chat: "),
        ('profile = "smss.toml"', "profile: there is no file `smss.toml`; did you mean `sms.toml`?"),
        ('profile = "stripe"\nauth = "none"', "auth: `stripe` has its own"),
        ('profile = "stripe"\nroutes."GET /v1/charges/{x}" = {}', "`GET /v1/charges/{id}` takes the same requests"),
        ('profile = "smtp"\nroutes."GET /a" = {}', "does not speak HTTP"),
    ],
)
def test_a_mistake_is_named(table, message):
    with pytest.raises(ConfigError, match=r"^indoubt\.toml: providers\.sms\.") as refusal:
        fake(table)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rotes = {}", "rotes: unknown key; did you mean `routes`?"),
        ('routes."GET /a".list = "x"', "routes.GET /a.list: no route has a `store`"),
        ('profile = "sms.toml"', "profile: a profile file builds on"),
        ("[", "line 1: not valid TOML"),
    ],
)
def test_a_mistake_in_a_profile_file_is_reported_against_that_file(tmp_path, text, message):
    (tmp_path / "sms.toml").write_text(text)
    with pytest.raises(ConfigError) as refusal:
        fake(SMS, folder=tmp_path)
    assert str(refusal.value).startswith(f"{tmp_path / 'sms.toml'}: {message}")


def test_a_package_supplies_a_profile(tmp_path, monkeypatch):
    (tmp_path / "pack-1.dist-info").mkdir()
    (tmp_path / "pack-1.dist-info/METADATA").write_text("Name: pack\nVersion: 1\n")
    (tmp_path / "pack-1.dist-info/entry_points.txt").write_text(
        "[indoubt.profiles]\nacme = indoubt_providers.profiles.stripe:PROFILE\nwrong = os:sep\ngone = no_such:PROFILE\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert call(fake("", "acme"), "POST /v1/charges", CHARGE)[0] == 200
    for name, message in (("acm", "did you mean `acme`"), ("wrong", "not a Profile"), ("gone", "cannot be loaded")):
        with pytest.raises(ConfigError, match=message):
            fake("", name)
