"""Every parser of ours gives a value or its own error, whatever it is given."""

import contextlib
import json
import math
from urllib.parse import urlencode

import pytest
from hypothesis import HealthCheck, Phase, example, given, seed, settings
from hypothesis import strategies as st

from indoubt import ConfigError, Inconclusive
from indoubt.commits.sql import Transaction, shapes
from indoubt.config.durations import parse_duration
from indoubt.config.load import read_step
from indoubt.config.placeholders import fill, names_in
from indoubt.exploring import replay_file
from indoubt.exploring.schedule import PARAMETERS
from indoubt_providers import Provider, Request, load_profile
from indoubt_providers.decoding import Malformed, decode_form, flatten
from indoubt_providers.multipart import decode_fields

EXAMPLES = 100
FEW = settings(
    max_examples=EXAMPLES,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)


def for_all(*strategies):
    return lambda test: seed(1)(FEW(given(*strategies)(test)))


def soup(words, joiner=""):
    """A language's own words in any order, which gets further into its parser than random text does."""
    odd = ["", " ", "\0", "\n", "\\", "\u00e9", "\u0663", "\u00b2", "9" * 400]
    return st.lists(st.sampled_from([*words.split(), *odd]), max_size=12).map(joiner.join)


def documents(words, leaves):
    scalars = st.sampled_from([None, True, 0, 1, -1, 1.5, 10**30, *leaves])
    keys = st.sampled_from(words.split())
    return st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=5)


@for_all(soup("0 1 .5 2.25 . - ms s m h d S min e inf"))
@example("9" * 400 + "s")
def test_a_duration_is_a_finite_number_or_refused(written):
    try:
        assert 0 <= parse_duration(written) < math.inf
    except ValueError as error:
        assert "duration" in str(error)


@for_all(st.integers(0, 999), st.integers(0, 999), st.integers(0, 999))
def test_the_parts_of_a_duration_add_up(hours, minutes, millis):
    assert parse_duration(f"{hours}h {minutes}m{millis}ms") == pytest.approx(hours * 3600 + minutes * 60 + millis / 1e3)


@for_all(soup('{ } {{ }} {id} {a.b} id " :'))
def test_a_value_is_filled_in_and_never_read_again(template):
    names = names_in(template)
    filled = fill(template, {name: f"<{{{name}}}>" for name in names})
    assert all(f"<{{{name}}}>" in filled for name in names)
    assert ("<" in filled) == bool(names)


@for_all(
    st.dictionaries(st.sampled_from(["http", "run"]), soup("GET post / /a {id} http:// ' \" | $", " "), max_size=1),
    st.dictionaries(
        st.sampled_from(["headers", "json", "form", "capture", "jsno"]),
        documents("a path regex header", ["$.id", "(", "a{99999999999}"])
        | st.fixed_dictionaries({"a": soup("$ . .. [ ] ? @ * ' ( ) == a 1 1e999 - : , length match")}),
        max_size=2,
    ),
)
@example({"run": "a"}, {"capture": {"a": {"regex": "a{99999999999}"}}})
@example({"run": "a"}, {"capture": {"a": "$[?@.a==1e999]"}})
@example({"run": "a"}, {"capture": {"a": "$[1e2]"}})
def test_a_step_is_one_request_or_one_command_or_refused(kind, rest):
    try:
        step = read_step(kind | rest, "submit")
    except Inconclusive as error:
        assert error.reason.startswith("`submit")
    else:
        assert bool(step.http) != bool(step.run)


@for_all(soup("a b [ ] [] [0] = & % %ff %5B + ;"))
def test_a_form_decodes_to_text_or_is_malformed(written):
    with contextlib.suppress(Malformed):
        assert all(isinstance(value, str) for value in flatten(decode_form(written.encode())).values())


@for_all(st.dictionaries(st.sampled_from(["a", "b[c]", "b[d][0]", "\u00e9 &"]), soup("& = % + [")))
def test_a_form_reads_as_it_was_written(fields):
    assert flatten(decode_form(urlencode(fields).encode())) == fields


_PARAMETERS = (
    "; = \" ' name name= name*= name*0= name*1*= filename= filename*= utf-8'' idna'' nope'' %ff %00 a =?x?q?a?="
)


@for_all(soup(_PARAMETERS + " boundary= boundary*="), soup(_PARAMETERS), st.binary(max_size=8))
@example("", "name*=a;name*0=b", b"")
def test_a_multipart_body_decodes_or_is_malformed(of_type, of_part, content):
    body = f"--x\r\nContent-Disposition: form-data; {of_part}\r\n\r\n".encode() + content + b"\r\n--x--\r\n"
    request = Request("POST", "/", {"content-type": f"multipart/form-data; boundary=x; {of_type}"}, body)
    with contextlib.suppress(Malformed):
        assert list(decode_fields(request, lambda *file: file[-1].decode()).values()) == [content.decode()]


@pytest.mark.parametrize(
    ("name", "target", "words"),
    [
        ("stripe", "/v1/charges/search?query", "amount>1 amount> status:'a' -a:null metadata['a']: \"a\" ' AND OR ~ 1"),
        (
            "sendgrid",
            "/v3/messages?query",
            "subject='a' subject unique_args['a'] last_event_time> last_event_time Contains(events,'a') BETWEEN "
            "TIMESTAMP '2027-01-01' '0001-01-01' '[' ' ( ) , = != LIKE IN NOT AND OR",
        ),
        ("mailgun", "/v3/example.com/events?subject", 'a "a" " < ( ) [ * NOT AND OR'),
    ],
)
@for_all(st.data())
def test_a_search_is_answered_or_refused_as_the_senders_mistake(name, target, words, data):
    profile, (path, field) = load_profile(name), target.split("?")
    headers = {header.lower(): value for header, value in profile.auth_headers.items()}
    request = Request("GET", f"{path}?{urlencode({field: data.draw(soup(words, ' '))})}", headers)
    assert Provider(profile).begin(request).finish().reply.status in (200, 400)


@for_all(soup("BEGIN COMMIT SELECT INSERT ; ' '' E' \" $$ $a$ $1 -- /* */ ( )", " "))
def test_any_sql_splits_and_only_its_own_statements_are_committed(sql):
    transaction, statements = Transaction(), shapes(sql)
    committed = [write for shape in statements for write in transaction.run(shape)] + transaction.end_batch()
    assert all(statements) and set(committed) <= set(statements)


@for_all(soup("; ' \" -- /* */ $$ COMMIT"))
def test_no_sql_value_splits_a_statement_or_shows_in_it(value):
    doubled = value.replace("'", "''")
    literals = [f"'{doubled}'", "E'{}'".format(doubled.replace("\\", "\\\\")), f"$tag${value} $tag$"]
    assert shapes(f"INSERT INTO t VALUES ({', '.join(literals)}); END") == ["INSERT INTO t VALUES (?, ?, ?)", "END"]


_WORDS = ["applied", "cut", "reversed", "\ud800", "\0", *PARAMETERS]
_STEPS = st.fixed_dictionaries(
    {"do": st.sampled_from(list(PARAMETERS))},
    optional={"world": st.sampled_from(_WORDS), "action": documents("do", ["1"])},
)


@for_all(
    st.lists(_STEPS, max_size=2),
    st.dictionaries(st.sampled_from(replay_file._KEYS), documents("do line", _WORDS), max_size=1),
)
def test_a_replay_file_is_refused_or_can_be_saved_again(tmp_path, steps, damage):
    file = tmp_path / "saved.json"
    file.write_text(json.dumps({"format": 1, "operation": "sale", "steps": [{"do": "send"}, *steps]} | damage))
    try:
        saved = replay_file.read(file)
    except ConfigError as error:
        assert str(error).startswith(f"{file}: ")
    else:
        replay_file.write(file, saved)
        assert replay_file.read(file).schedule == saved.schedule
