import pytest

from indoubt import Answer
from indoubt.config.model import Operation
from indoubt.config.steps import Step
from indoubt.history.log import History
from indoubt.history.secrets import Secrets
from indoubt.steps.answers import classify
from indoubt.steps.response import Response

ANSWERS = Operation.model_validate(
    {
        "submit": {"run": "pay"},
        "answers": {
            "refused_unknown": {"status": 409, "json": {"errors": [{"code": "in_doubt"}]}},
            "key_conflict": {"status": [409, 422]},
            "applied": [{"json": {"paid": True, "amount": "{amount}"}}, {"exit": 0, "output": r"^paid {id} \d{2}$"}],
            "unknown": {"status": 504},
        },
    }
).answers


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        (Response(409, body='{"errors": [{"code": "x"}, {"code": "in_doubt", "more": 1}]}'), "refused_unknown"),
        (Response(409, body='{"errors": []}'), "key_conflict"),
        (Response(200, body='{"paid": true, "amount": 7, "extra": null}'), "applied"),
        (Response(200, body='{"paid": 1, "amount": 7}'), "unmatched"),
        (Response(200, body='{"paid": true, "amount": 8}'), "unmatched"),
        (Response(exit=0, body="starting\npaid a+b 42\n"), "applied"),
        (Response(exit=1, body="paid a+b 42"), "unmatched"),
        (Response(504), "unknown"),
        (Response(500, body="boom"), "silent"),
        (Response(absence="connection dropped"), "silent"),
        (Response(200, body="[" * 100_000), "unmatched"),
        (Response(200, body='{"b": 2,  "a": 1}'), "no_record"),
    ],
)
def test_the_first_matching_entry_wins(response, answer):
    before_submit = Response(200, body='{"a": 1, "b": 2}')
    assert classify(response, ANSWERS, {"amount": 7, "id": "a+b"}, before_submit) is Answer(answer)


def test_captures():
    sources = {"n": "$.rows[-1].n", "word": {"regex": '"(ro)ws'}, "to": {"header": "Location"}, "no": "$.absent"}
    step = Step.model_validate({"http": "GET /", "capture": sources | {"c": {"cookie": "sid"}}})
    response = Response(200, body='{"rows": [{"n": 1}, {"n": 0}]}', headers={"Location": "/x"}, cookies={"sid": "s"})
    assert response.captures(step) == {"n": 0, "word": "ro", "to": "/x", "c": "s"}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("key sk_test_abc123 used", "key sk_test_*** used"),
        ("Authorization: Bearer abcdefghijklmnop", "Authorization: Bearer ***"),
        ("postgres://app:hunter2@db/shop", "postgres://app:***@db/shop"),
        ('{"user": "a", "password": "hunter2"}', '{"user": "a", "password": "***"}'),
        ("user=a&csrfmiddlewaretoken=abc&next=/", "user=a&csrfmiddlewaretoken=***&next=/"),
        ("saw s3cr3t/+value and s3cr3t%2F%2Bvalue", "saw *** and ***"),
        ("port 123456 in /", "port 123456 in /"),
    ],
)
def test_secrets_are_masked(text, masked):
    secrets = Secrets()
    secrets.add_named({"SHOP_TOKEN": "s3cr3t/+value", "PORT": "123456"})
    assert secrets.mask(text) == masked


def test_cutting_a_long_text_leaves_no_half_of_a_secret():
    history = History()
    history.secrets.add("confidential")
    assert "confid" not in history.presentable("x" * 1994 + "confidential" + "y" * 100)
