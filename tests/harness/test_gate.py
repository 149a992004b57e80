"""What a client sees of each fault on a real socket, and what the ledger holds."""

import asyncio
from contextlib import asynccontextmanager

from driving import example
from indoubt import load_config
from indoubt.gate.faults import DeliverLate, Hold, LoseReplies
from indoubt.gate.listeners import Listeners
from indoubt.gate.switchboard import Switchboard
from indoubt.gate.ties import Sighting, Ties
from indoubt.history.log import History
from indoubt.waiting import poll
from indoubt_providers import Provider, load_profile

CHARGE = b"amount=4321&currency=usd&confirm=true"
ACTION = 1


def asks_for_effect(call):
    return bool(call.reading.effect)


class Wire:
    def __init__(self, listeners):
        self.listeners = listeners
        self.board = listeners.board
        self.effects = self.board.providers["stripe"].ledger.effects

    async def send(self, line=b"POST /v1/payment_intents", body=CHARGE):
        reader, writer = await asyncio.open_connection(*self.listeners.addresses["stripe"])
        headers = b"Host: x\r\nAuthorization: Bearer sk_test_1\r\nConnection: close\r\nContent-Length: %d" % len(body)
        writer.write(line + b" HTTP/1.1\r\n" + headers + b"\r\n\r\n" + body)
        return reader, writer

    async def exchange(self, *request):
        reader, writer = await self.send(*request)
        try:
            return await reader.read()
        finally:
            writer.close()


@asynccontextmanager
async def gate(tmp_path):
    listeners = Listeners()
    ties = Ties()
    ties.give(ACTION, {"amount": 4321})
    listeners.board = Switchboard(History(), {"stripe": Provider(load_profile("stripe"), lag=0)}, ties)
    await listeners.listen(load_config(example(tmp_path)), "stripe")
    try:
        async with asyncio.timeout(30):
            yield Wire(listeners)
    finally:
        await listeners.close()


def on_the_wire(test):
    def run(tmp_path):
        async def main():
            async with gate(tmp_path) as wire:
                await test(wire)

        asyncio.run(main())

    return run


@on_the_wire
async def test_a_cut_off_provider_closes_without_a_byte(wire):
    wire.board.cut_off = True
    assert await wire.exchange() == b""
    assert wire.effects == []


@on_the_wire
async def test_a_lost_reply_looks_the_same_and_has_its_effect(wire):
    wire.board.faults[ACTION] = LoseReplies(asks_for_effect)
    assert await wire.exchange() == b""
    assert len(wire.effects) == 1


@on_the_wire
async def test_a_call_held_before_the_provider_acts_only_when_let_go(wire):
    hold = wire.board.faults[ACTION] = Hold(asks_for_effect, after_provider=False)
    reply = asyncio.create_task(wire.exchange())
    await poll(lambda: bool(hold.calls), 10)
    assert (await wire.exchange(b"POST /v1/charges", b"amount=999&currency=usd")).startswith(b"HTTP/1.1 200")
    assert len(wire.effects) == 1
    hold.release(answer=True)
    assert (await reply).startswith(b"HTTP/1.1 200")
    assert len(wire.effects) == 2


@on_the_wire
async def test_a_hold_knows_when_its_client_has_gone(wire):
    hold = wire.board.faults[ACTION] = Hold(asks_for_effect, after_provider=True)
    _, writer = await wire.send()
    assert await poll(lambda: bool(hold.open_calls), 10)
    assert len(wire.effects) == 1
    writer.close()
    assert await poll(lambda: not hold.open_calls, 10)
    hold.release(answer=False)


@on_the_wire
async def test_a_late_request_lands_just_after_the_lookup_that_missed_it(wire):
    wire.board.faults[ACTION] = DeliverLate(asks_for_effect, lag=60)
    assert [await wire.exchange(), await wire.exchange()] == [b"", b""]
    assert wire.effects == []
    assert b'"data": []' in await wire.exchange(b"GET /v1/payment_intents/search?query=amount:4321", b"")
    assert len(wire.effects) == 1


@on_the_wire
async def test_bytes_that_are_not_http_leave_the_gate_working(wire):
    assert (await wire.exchange(b"\x16\x03 no", b"")).startswith(b"HTTP/1.1 4")
    assert (await wire.exchange()).startswith(b"HTTP/1.1 200")


def test_only_whole_values_tie_a_call():
    ties = Ties()
    ties.give(1, {"id": "0a1b2c3d-1111-4222-8333-444455556666", "amount": 4321})
    ties.give(2, {"id": "9f8e7d6c-4321-4222-8333-999988887777", "amount": 5678})
    assert ties.owner({"key": "charge:0A1B2C3D-1111-4222-8333-444455556666", "amount": "5678"}) == 1
    assert ties.owner({"text": "You paid $56.78."}) == 2
    assert ties.owner({"amount": "43210", "key": "aaaaaaaa-4321-4aaa-8aaa-aaaaaaaaaaaa"}) is None
    assert ties.owner({"a": "4321", "b": "5678"}) is None


def test_a_short_captured_value_ties_only_where_the_controls_carried_it():
    ties = Ties()
    for action in (1, 2, 3):
        ties.give(action, {"order": action}, captured=True)
    calls = {action: {"description": f"Order {action}", "quantity": "1"} for action in (1, 2, 3)}
    assert ties.learn({action: [Sighting(calls[action], (), acted=True)] for action in (1, 2)})
    assert ties.owner(calls[3]) == 3
    assert ties.owner({"quantity": "1"}) is None
