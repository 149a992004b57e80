import json
from datetime import date

import openai
import pytest

from indoubt_providers import Provider, load_profile
from indoubt_providers.profiles.openai import with_script
from providers.plain import request

SCRIPT = [
    {
        "match": r"pay (?P<amount>\S+) for (?P<order>\w+)",
        "calls": [{"name": "charge", "arguments": {"amount": "{amount:number}", "notes": ["order {order}", True]}}],
    },
    {"say": "{order}: {result}"},
]
ARGUMENTS = {"amount": 3011, "notes": ["order o1", True]}
ASK = {"role": "user", "content": "Please pay 3011 for o1"}
streamed_or_not = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def provider():
    return Provider(with_script(load_profile("openai"), SCRIPT))


@pytest.fixture
def sdk(provider, serving):
    with openai.OpenAI(api_key=provider.profile.api_key, base_url=f"{serving(provider)}/v1", max_retries=0) as client:
        yield client


def transcribe(sdk, content=b"Order o1", **options):
    return sdk.audio.transcriptions.create(model="whisper-1", file=("call.wav", content), **options)


def test_a_repeated_transcription_is_paid_for_again(provider, sdk):
    assert [transcribe(sdk, extra_headers={"Idempotency-Key": "k"}).text for _ in range(2)] == ["Order o1"] * 2
    first, second = provider.ledger.effects
    assert (first.kind, first.summary, first.key) == ("transcription", '"call.wav" by whisper-1', None)
    assert first.values == second.values
    assert (first.values["file[filename]"], first.values["file[text]"]) == ("call.wav", "Order o1")


def test_only_the_start_of_a_text_file_is_kept_and_all_of_any_file_counts(provider, sdk):
    for content in (b"RIFF\0\xff1", b"RIFF\0\xff2", ("a" + "é" * 5000).encode()):
        transcribe(sdk, content)
    one, two, text = (effect.values for effect in provider.ledger.effects)
    assert "file[text]" not in one
    assert one["file[sha256]"] != two["file[sha256]"]
    assert text["file[text]"] == "a" + "é" * 2047


def test_transcript_formats(provider, sdk):
    assert transcribe(sdk, response_format="text") == "Order o1\n"
    assert transcribe(sdk, response_format="vtt").startswith("WEBVTT")
    assert transcribe(sdk, response_format="verbose_json").segments[0].text == "Order o1"
    assert list(transcribe(sdk, stream=True))[-1].text == "Order o1"
    assert sdk.audio.translations.create(model="whisper-1", file=("a.mp3", b"\xff")).text == "Transcript of a.mp3."
    assert len(provider.ledger.effects) == 5


@streamed_or_not
def test_an_agent_on_chat_completions(provider, sdk, streamed):
    def reply(*messages):
        if not streamed:
            return sdk.chat.completions.create(model="gpt", messages=messages).choices[0]
        with sdk.chat.completions.stream(model="gpt", messages=messages, stream_options={"include_usage": True}) as s:
            return s.get_final_completion().choices[0]

    first, again = reply(ASK), reply({"role": "user", "content": [{"type": "text", "text": "pay 1.5 for o2"}]})
    [call] = first.message.tool_calls
    assert (first.finish_reason, call.function.name) == ("tool_calls", "charge")
    assert json.loads(call.function.arguments) == ARGUMENTS
    assert json.loads(again.message.tool_calls[0].function.arguments)["amount"] == 1.5

    so_far = [ASK, first.message.to_dict(), {"role": "tool", "tool_call_id": call.id, "content": "paid"}]
    second = reply(*so_far)
    assert (second.finish_reason, second.message.content) == ("stop", "o1: paid")
    assert reply(*so_far, second.message.to_dict(), ASK).message.content == "Done."
    assert provider.ledger.effects == []


@streamed_or_not
def test_an_agent_on_responses(provider, sdk, streamed):
    def reply(input, **options):
        if not streamed:
            return sdk.responses.create(model="gpt", input=input, **options)
        with sdk.responses.stream(model="gpt", input=input, **options) as stream:
            return stream.get_final_response()

    first = reply(ASK["content"])
    [call] = first.output
    assert (call.name, json.loads(call.arguments)) == ("charge", ARGUMENTS)
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "paid"}
    assert reply([result], previous_response_id=first.id).output_text == "o1: paid"
    assert reply([ASK, {"role": "assistant", "content": "On it"}, call.to_dict(), result]).output_text == "o1: paid"
    assert provider.ledger.effects == []


def test_a_deep_tool_schema_is_no_obstacle(provider):
    schema = json.loads('{"properties":' * 30 + "{}" + "}" * 30)
    chat = request("POST /v1/chat/completions", {"model": "gpt", "messages": [ASK], "tools": [schema]})
    assert (provider.handle(chat).reply.status, provider.read(chat).effect) == (200, None)


def test_errors_reach_the_sdk_as_its_own(provider, sdk):
    with pytest.raises(openai.BadRequestError, match="No user message matches"):
        sdk.responses.create(model="gpt", input="Hello")
    with pytest.raises(openai.BadRequestError, match="not a number"):
        sdk.responses.create(model="gpt", input="pay much for o1")
    with pytest.raises(openai.BadRequestError) as refused:
        sdk.responses.create(model="gpt", input="Hello", previous_response_id="resp_unknown")
    assert refused.value.code == "previous_response_not_found"
    with pytest.raises(openai.NotFoundError, match="does not cover GET /v1/models"):
        sdk.models.list()
    with pytest.raises(openai.APIStatusError, match="413"):
        transcribe(sdk, bytes(provider.profile.max_body_bytes))
    assert provider.ledger.effects == []


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("hello", "list of turns"),
        (["hello"], "turn 1: a turn must be a table"),
        ([{"say": "a"}, {}], "turn 2: a turn needs `say`, `calls` or both"),
        ([{"text": "a"}], "no key `text`; it takes match, say, calls"),
        ([{"say": 1}], "`say` must be a string"),
        ([{"say": "a", "match": "("}], "not a regular expression"),
        ([{"say": "{order}"}, {"say": "a", "match": "(?P<order>.)"}], "{order} is not a named group"),
        ([{"say": "{"}], "unbalanced brace"),
        ([{"say": "{result:number}"}], "as a whole argument"),
        ([{"calls": [{}]}], "needs the tool's `name`"),
        ([{"calls": [{"name": "a", "arguments": {"on": date.min}}]}], "what JSON can hold"),
    ],
)
def test_a_bad_script_names_its_cause(script, cause):
    with pytest.raises(ValueError) as raised:
        with_script(load_profile("openai"), script)
    assert cause in str(raised.value)
