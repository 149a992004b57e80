import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driving import example
from indoubt import ConfigError, load_config
from indoubt.config.durations import parse_duration
from indoubt.config.placeholders import fill, fill_json, names_in

MISTAKES = [
    ("quiet =", "quite =", "service.quite: unknown key; did you mean `quiet`?"),
    ("[service]", "[servce]", "servce: unknown key; did you mean `service`?"),
    ("submit =", "sumbit =", "operations.charge.sumbit: unknown key; did you mean `submit`?"),
    ("headers =", "header =", "operations.charge.submit.header: unknown key; did you mean `headers`?"),
    ("resolve.rerun", "resolve.re_run", "operations.charge.resolve.re_run: unknown key; did you mean `rerun`?"),
    ("no_record =", "norecord =", "operations.charge.answers.norecord: unknown key; did you mean `no_record`?"),
    ("{ status = 404 }", "{ stats = 404 }", "answers.no_record.stats: unknown key; did you mean `status`?"),
    ("applied = [{ json", "applied = [{ jsn", "answers.applied[0].jsn: unknown key; did you mean `json`?"),
    ("{ status = 404 }", '{ status = "404" }', "answers.no_record.status: expected a whole number"),
    ("{ status = 404 }", "{}", "answers.no_record: an empty matcher"),
    ("{ status = 404 }", '{ output = "(" }', "answers.no_record.output: not a regular expression"),
    ("{amount}", "{amuont}", "operations.charge.submit.json: unknown placeholder {amuont}; did you mean {amount}?"),
    ("{amount}", "{ amount }", "did you mean {amount}?"),
    ("GET /charges/{id}", "GET /charges/{id", "operations.charge.status.http: `{id` is never closed"),
    ("{stripe.url}", "{stripe.ulr}", "env.STRIPE_URL: unknown placeholder {stripe.ulr}; did you mean {stripe.url}?"),
    ("{port}", "{id}", "env.PORT: {id} differs for each action"),
    ("{port}", "{env.INDOUBT_UNSET}", "env.PORT: {env.INDOUBT_UNSET} needs the environment variable INDOUBT_UNSET"),
    ('"300ms"', '"300msec"', 'service.quiet: "300msec" is not a duration; did you mean "300ms"?'),
    ('"300ms"', '"1 second"', 'did you mean "1s"?'),
    ('"300ms"', "1", 'service.quiet: "1" is not a duration; did you mean "1s"?'),
    ('"300ms"', '"-1s"', 'service.quiet: "-1s" is not a duration'),
    ('"300ms"', "300ms", "line 6: not valid TOML"),
    ('"300ms"', "\u201c300ms\u201d", "curly quotes"),
    ('"none"', '"non"', 'providers.stripe.window: "non" is not a duration; did you mean "none"'),
    ('"refuse"', '"refused"', "operations.charge.policy: unknown policy `refused`; did you mean `refuse`?"),
    ('"refuse"', '{ strip = "refuse" }', "policy.strip: no provider is called `strip`; did you mean `stripe`?"),
    ("[providers.stripe]", '[providers.stripe]\nprofile = "strpe"', "did you mean `stripe`?"),
    ("[providers.stripe]", "[providers.resend]\n[providers.stripe]", "operations.charge.provider: say which"),
    ("POST /charges", "PSOT /charges", "submit.http: `PSOT` is not an HTTP method; did you mean `POST`?"),
    ("POST /charges", "POST charges", 'did you mean "POST /charges"?'),
    ('{ http = "GET /charges/{id}" }', '"GET /charges/{id}"', 'did you mean { http = "GET /charges/{id}" }?'),
    ('"GET /charges/{id}"', '"GET /c", capture = { x = "data.id" }', 'did you mean "$.data.id"?'),
    ('"GET /charges/{id}"', '"GET /c", capture = { id = "$.id" }', "capture.id: a retry must send the same {id}"),
    ("python service.py", "cd app && python service.py", "service.start: `&&` needs a shell"),
    ("python service.py", "python 'service.py", "service.start: cannot split the command"),
    ('start = "python service.py"', "", "service.start: `http` steps need a service"),
    ('policy = "refuse"', 'once_per = "order"', "operations.charge.once_per: `prepare` captures no `order`"),
    ("charge.answers]", "chrage.answers]", "operations.chrage: `submit` is required; did you mean `charge`?"),
    ("POST /charges", "./pay.sh charge", 'for a command, write run = "..."'),
    ("[env]", "parallel = true\n[env]", "service.parallel: unknown key; move it to the top"),
    ("[env]", '[[known]]\nscenario = "retry-unknown"\nkind = "dupe"\nreason = "x"\n[env]', "known[0].kind: no finding"),
    ("toxiproxy = false", 'allow_hosts = ["https://a.test/x"]', 'did you mean "a.test"?'),
    ("submit =", "retry =", "operations.charge: `submit` is required"),
    ("[env]", "x = " + "[" * 40 + "]" * 40 + "\n[env]", "nested deeper than the limit"),
    ("[env]", "x = " + "[" * 4000 + "]" * 4000 + "\n[env]", "nested deeper than the limit"),
    ("[env]", "#" * 1_000_000 + "\n[env]", "larger than the limit"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[message[:60] for _, _, message in MISTAKES])
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, old, new, message):
    config = example(tmp_path, (old, new))
    with pytest.raises(ConfigError) as raised:
        load_config(config)
    assert str(raised.value).startswith(f"{config}: ")
    assert message in str(raised.value)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    config = example(tmp_path)
    clean = load_config(config).document
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert load_config(config).document == clean


def test_another_encoding_is_named(tmp_path):
    config = example(tmp_path)
    config.write_text(config.read_text(), encoding="utf-16")
    with pytest.raises(ConfigError, match="save the file as UTF-8"):
        load_config(config)


def test_only_submit_is_required(tmp_path):
    (tmp_path / "indoubt.toml").write_text('[operations.pay]\nsubmit = { run = "pay --to {stripe.url} {id}" }')
    assert load_config(tmp_path).provider_of("pay") == "stripe"


LIVE_KEY = "sk_live_" + "a1B2" * 6


@pytest.mark.parametrize(
    ("replacement", "environ", "where"),
    [
        (("{stripe.api_key}", LIVE_KEY), {}, "env.STRIPE_KEY"),
        (("service.py", f"service.py --key {LIVE_KEY}"), {}, "service.start"),
        (("", ""), {"ANYTHING": LIVE_KEY}, "environment variable ANYTHING"),
        (("{stripe.api_key}", "{env.STRIPE_KEY}"), {"STRIPE_KEY": LIVE_KEY}, "environment variable STRIPE_KEY"),
    ],
)
def test_a_live_credential_stops_the_run_and_is_not_shown(tmp_path, replacement, environ, where):
    with pytest.raises(ConfigError, match=f"{where}: holds what looks like a live stripe") as raised:
        load_config(example(tmp_path, replacement), environ)
    assert LIVE_KEY not in str(raised.value)


def test_a_live_credential_that_the_config_overrides_never_reaches_the_service(tmp_path):
    assert load_config(example(tmp_path), {"STRIPE_KEY": LIVE_KEY}).document.env["STRIPE_KEY"] == "{stripe.api_key}"


@pytest.mark.parametrize(
    ("written", "seconds"), [("500ms", 0.5), ("1.5s", 1.5), ("1 s", 1), ("1h30m", 5400), ("30d", 2592000), ("0", 0)]
)
def test_durations(written, seconds):
    assert parse_duration(written) == seconds


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{{id}}", "{id}"),
        ("{{id}", "{id}"),
        ('{{"n": {amount}}}', '{"n": 7}'),
        ('{"n": {amount}}', '{"n": 7}'),
        ('{"a": {"b": 1}}', '{"a": {"b": 1}}'),
        (r"\d{3}-{id}", r"\d{3}-{amount}"),
    ],
)
def test_braces(template, filled):
    assert fill(template, {"amount": 7, "id": "{amount}"}) == filled


def test_a_whole_placeholder_keeps_its_type():
    assert fill_json({"a": ["{amount}", "{amount}!"]}, {"amount": 7}) == {"a": [7, "7!"]}


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("{}a. "))
def test_doubling_every_brace_makes_any_balanced_text_literal(inner):
    text = "{" + inner.replace("}", "").replace("{", "{}") + "}"
    escaped = text.replace("{", "{{").replace("}", "}}")
    assert names_in(escaped) == []
    assert fill(escaped, {}) == text
