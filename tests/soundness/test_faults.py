"""Faults whose breaking no verdict would show, since another fault catches the same flaws."""

import json

from harness.test_gate import ACTION, asks_for_effect, on_the_wire
from indoubt import Trouble
from indoubt.gate.faults import Drop, Hold
from indoubt.gate.troubles import Troubled
from indoubt.waiting import poll


@on_the_wire
async def test_a_dropped_call_has_no_reply_and_no_effect(wire):
    wire.board.faults[ACTION] = Drop(asks_for_effect)
    assert (await wire.exchange(), wire.effects) == (b"", [])


@on_the_wire
async def test_a_call_held_after_the_provider_has_had_its_effect(wire):
    hold = wire.board.faults[ACTION] = Hold(asks_for_effect, after_provider=True)
    _, writer = await wire.send()
    await poll(lambda: bool(hold.calls), 10)
    assert len(wire.effects) == 1
    hold.release(answer=False)
    writer.close()


@on_the_wire
async def test_each_unreadable_success_is_unreadable_in_its_own_way(wire):
    async def body_under(trouble):
        wire.board.faults = {ACTION: Troubled(asks_for_effect, trouble, applies=True)} if trouble else {}
        head, _, body = (await wire.exchange()).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        return body

    whole = await body_under(None)
    assert json.loads(whole)["status"] == "succeeded"
    assert await body_under(Trouble.EMPTY) == b""
    assert len(await body_under(Trouble.HALF)) == len(whole) // 2
    assert (await body_under(Trouble.PAGE)).startswith(b"<html>")
    assert len(wire.effects) == 4
