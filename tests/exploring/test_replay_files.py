"""A replay file is read as it was written, or refused with its cause before any process starts."""

import json

import pytest

import indoubt
from exploring.planted import booth
from indoubt import Line, World
from indoubt.exploring import replay_file
from indoubt.exploring.schedule import PARAMETERS, Schedule, Step
from indoubt.exploring.shrinking import smaller

SEND = {"do": "send"}
KILL = Step("send_and_kill", (World.APPLIED, Line.CUT))


def refusal(folder, content):
    booth(folder)
    file = folder / "saved.json"
    whole = {"format": 1, "operation": "sale", "steps": [SEND]}
    file.write_bytes(content if isinstance(content, bytes) else json.dumps(whole | content).encode())
    with pytest.raises(indoubt.ConfigError) as refused:
        indoubt.replay(file)
    assert str(refused.value).startswith(f"{file}: ")
    return str(refused.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not the JSON"),
        (b'{"format": 1,\n"steps": [', "line 2"),
        (b"[" * 60_000, "not the JSON"),
        (b'{"operation": "caf\xe9"}', "not the JSON"),
        (b" " * 70_000, "larger than the limit"),
        ({"format": "1"}, "no `format` number"),
        ({"format": 2}, "it is 2, and this indoubt reads 1"),
        ({"results": []}, "`indoubt report` reads it"),
        ({"step": []}, "unknown key `step`; did you mean `steps`?"),
        ({"operation": "sales"}, "has no `sales`; did you mean `sale`?"),
        ({"operation": None}, "operation: it must be a string"),
        ({"config": "..\\shop\\indoubt.toml"}, "name one with --config"),
        ({"steps": {}}, "must be a list"),
        ({"steps": []}, "none of them submits action 1"),
        ({"steps": [SEND, {"do": "resolve", "action": 2}]}, "none of them submits action 2"),
        ({"steps": [SEND] * 51}, "there are 51, and the limit is 50"),
        ({"steps": [SEND, "restart"]}, "step 2: it must be an object"),
        ({"steps": [{"do": "sned"}]}, "step 1: no step is called `sned`; did you mean `send`?"),
        ({"steps": [SEND | {"action": 4}]}, "from 1 to 3"),
        ({"steps": [SEND | {"world": "applied"}]}, "step 1: unknown key `world`"),
        ({"steps": [{"do": "send_and_kill", "world": "applied"}]}, "line: it is missing; valid here: `cut`"),
        ({"steps": [{"do": "send_into", "trouble": "half", "world": "never_arrived"}]}, "only where the provider"),
        ({"steps": [SEND, {"do": "expire_keys"}]}, "step 2: `expire_keys` needs a key window, and `service.clock`"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_step_is_read_back_even_as_windows_saves_it(tmp_path, encoding):
    steps = [Step(do, tuple(next(iter(kind)) for kind in kinds.values())) for do, kinds in PARAMETERS.items()]
    saved = replay_file.Saved(tmp_path / "indoubt.toml", Schedule("vente é", (*steps, Step("send", action=2))), "lost")
    file = tmp_path / "saved.json"
    replay_file.write(file, saved)
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert replay_file.read(file) == saved


def test_smaller_schedules_come_smallest_first_and_each_submits_its_actions():
    schedule = Schedule("sale", (KILL, Step("send_late", action=2), Step("resolve", action=2)))
    candidates = [str(one) for one in smaller(schedule)]
    assert candidates[:3] == ["send", str(KILL), "send_late"]
    assert "send_late > resolve" in candidates
    assert f"{KILL} > action 2: send > action 2: resolve" in candidates
    assert not {"resolve", f"{KILL} > action 2: resolve", str(schedule)} & set(candidates)
